// A mixture of three normals with nothing to tell them apart: six equal modes.
data {
  int<lower=1> N;
  vector[N] y;
}
parameters {
  simplex[3] share;
  vector[3] centre;
  vector<lower=0>[3] width;
}
model {
  share ~ dirichlet([4, 4, 4]);
  centre ~ normal(0, 5);
  width ~ lognormal(-0.5, 0.3);
  vector[3] level = log(share ./ width);
  for (i in 1:N) target += log_sum_exp(level - 0.5 * square((y[i] - centre) ./ width));
}
