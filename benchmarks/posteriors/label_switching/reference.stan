// The same posterior, from one ordered mode and a random relabelling.
data {
  int<lower=1> N;
  vector[N] y;
}
parameters {
  simplex[3] share_;
  ordered[3] centre_;
  vector<lower=0>[3] width_;
}
model {
  share_ ~ dirichlet([4, 4, 4]);
  centre_ ~ normal(0, 5);
  width_ ~ lognormal(-0.5, 0.3);
  vector[3] level = log(share_ ./ width_);
  for (i in 1:N) target += log_sum_exp(level - 0.5 * square((y[i] - centre_) ./ width_));
}
generated quantities {
  array[3] int order_ = sort_indices_asc(normal_rng([0, 0, 0], 1));
  vector[3] share = share_[order_];
  vector[3] centre = centre_[order_];
  vector[3] width = width_[order_];
}
