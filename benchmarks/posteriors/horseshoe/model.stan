// Sparse regression under a horseshoe prior: a funnel for each slope.
data {
  int<lower=1> N, P;
  matrix[N, P] x;
  vector[N] y;
}
parameters {
  vector[P] unit;
  vector[P] log_local;
  real log_global;
  real<lower=0> noise;
}
transformed parameters {
  vector[P] slope = unit .* exp(log_local + log_global);
}
model {
  unit ~ std_normal();
  target += sum(log_local - log1p_exp(2 * log_local));  // half-Cauchy(0, 1), on the log scale
  target += log_global - log1p_exp(2 * (log_global - log(0.1)));
  noise ~ normal(0, 2);
  y ~ normal_id_glm(x, 0, slope, noise);
}
