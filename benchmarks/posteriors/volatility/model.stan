// Stochastic volatility with 1000 latent steps, non-centred.
data {
  int<lower=1> N;
  vector[N] y;
}
parameters {
  real level;
  real<lower=0, upper=1> persistence;
  real<lower=0> scale;
  vector[N] shock;
}
model {
  vector[N] h = scale * shock;
  h[1] /= sqrt(1 - square(persistence));
  for (t in 2:N) h[t] += persistence * h[t - 1];
  level ~ normal(0, 3);
  persistence ~ beta(20, 1.5);
  scale ~ normal(0, 0.5);
  shock ~ std_normal();
  y ~ normal(0, exp((level + h) / 2));
}
