// What both engines take: each kind of constraint and of statement that drops a constant.
functions {
  real wide_lpdf(real y, real centre) {
    return normal_lupdf(y | centre, 3);
  }
  real tally_lpmf(int k, real rate) {
    return poisson_lupmf(k | rate);
  }
  vector surplus(vector y, real a, real b) {
    return a * y + b * exp(y) - 3;
  }
}
data {
  real top;
}
transformed data {
  real drawn = normal_rng(0, 1);
}
parameters {
  real<lower=0> a, b;
  simplex[3] p;
  unit_vector[3] u;
  cholesky_factor_corr[2] L;
  array[2] real x;
}
model {
  {a, b} ~ normal(1, 0.3);  // a ~ in a comment
  if (top > 0) p ~ dirichlet([2, 3, 5]); else reject("top ~ ", top);
  target += 2 * u[1];
  L ~ lkj_corr_cholesky(1);
  for (i in 1:1) { x[i] ~ wide(0); }
  (x[2] + 0) ~ normal(0, 2) T[-50, top];
  2 ~ tally(a);
  3 ~ poisson(b);
  target += 1e-9 * solve_newton(surplus, [0.0]', a, b)[1];
}
generated quantities {
  real copy = drawn;
  real fragile = normal_rng(0, x[1]);
}
