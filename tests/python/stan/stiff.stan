// The log density is y(1) = exp(-x) for dy/dt = -x y, by the stiff solver that needs SUNDIALS.
functions {
  vector decay(real t, vector y, real rate) {
    return -rate * y;
  }
}
parameters {
  real x;
}
model {
  target += ode_bdf(decay, [1.0]', 0, {1.0}, x)[1, 1];
}
