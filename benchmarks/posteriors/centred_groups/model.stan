// Counts with a centred random effect for each of 1200 groups.
data {
  int<lower=1> N;
  array[N] int<lower=0> y;
}
parameters {
  real level;
  real<lower=0> spread;
  vector[N] effect;
}
model {
  level ~ normal(0, 2);
  spread ~ normal(0, 1);
  effect ~ normal(0, spread);
  y ~ poisson_log(level + effect);
}
