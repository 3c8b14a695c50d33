// Two hidden states with normal emissions, summed out by the forward algorithm.
data {
  int<lower=1> N;
  vector[N] y;
}
parameters {
  vector<lower=0, upper=1>[2] stay;
  ordered[2] level;
  vector<lower=0>[2] noise;
}
model {
  stay ~ beta(4, 2);
  level ~ normal(0, 3);
  noise ~ lognormal(0, 0.5);
  matrix[2, N] evidence;
  for (k in 1:2) evidence[k] = -0.5 * square((y' - level[k]) / noise[k]) - log(noise[k]);
  target += hmm_marginal(evidence, [[stay[1], 1 - stay[1]], [1 - stay[2], stay[2]]], [0.5, 0.5]');
}
