// One program with all that the tests need, since each takes long to compile.
functions {
  #include helpers.stanfunctions
}
data {
  real<lower=0> shape;
  int<lower=0, upper=2> fault;  // 1: a bad index in the model; 2: one in generated quantities
  real wall;
}
parameters {
  matrix[2, 3] m;
  array[2] vector[3] a;
  real<lower=0> g;
  simplex[3] p;
}
transformed parameters {
  real doubled = 2 * g;
}
model {
  if (g > wall) reject("g is past the wall");
  if (fault == 1) target += p[3 + fault];
  profile("entries") {
    for (i in 1:2) {
      for (j in 1:3) m[i, j] ~ normal(10 * i + j, 0.1);
    }
  }
  target += reduce_sum(rows_near_their_labels, a, 1);
  g ~ gamma(shape, 1);
  p ~ dirichlet([2, 3, 5]);
}
generated quantities {
  real noisy = normal_rng(g, 1);
  complex_vector[2] z = [to_complex(1, 2), to_complex(3, 4)]';
  tuple(real, vector[2]) t = (g, p[1:2]);
  real last = p[fault == 2 ? 4 : 3];
}
