data {
  int N, J;
  array[N] int<lower=1, upper=J> town_of;
  vector[N] x, y;
}
parameters {
  vector[2] mean;
  vector<lower=0>[2] sds;
  cholesky_factor_corr[2] chol;
  array[J] vector[2] a;
  real<lower=0> s;
}
model {
  mean ~ normal(0, 5);
  sds ~ exponential(1);
  chol ~ lkj_corr_cholesky(2);
  a ~ multi_normal_cholesky(mean, diag_pre_multiply(sds, chol));
  s ~ normal(0, 2);
  for (i in 1:N) y[i] ~ normal(a[town_of[i], 1] + a[town_of[i], 2] * x[i], s);
}
generated quantities {
  vector[N] log_lik, y_rep;
  for (i in 1:N) {
    real expected = a[town_of[i], 1] + a[town_of[i], 2] * x[i];
    log_lik[i] = normal_lpdf(y[i] | expected, s);
    y_rep[i] = normal_rng(expected, s);
  }
}
