// A drug that is absorbed at a first-order rate and cleared by a saturating enzyme.
functions {
  vector change(real t, vector amount, real absorption, real capacity, real saturation) {
    return [5 * absorption * exp(-absorption * t) - capacity * amount[1] / (saturation + amount[1])]';
  }
}
data {
  int<lower=1> N;
  array[N] real time;
  vector[N] y;
}
parameters {
  real<lower=0> absorption, capacity, saturation, noise;
}
model {
  [absorption, capacity, saturation] ~ lognormal(0, 0.7);
  noise ~ lognormal(-2, 0.5);
  y ~ normal(ode_rk45_tol(change, [0]', 0, time, 1e-6, 1e-6, 2000, absorption, capacity, saturation)[:, 1], noise);
}
