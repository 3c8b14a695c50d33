// Robust nonlinear least squares by Levenberg–Marquardt steps. A residual e costs
// log(1 + e²): its square while it is small, but no one draw can rule the fit.
#pragma once

#include "radonflow/arrays.hpp"

namespace radonflow {

class LeastSquares {
 public:
  virtual ~LeastSquares() = default;

  /// Moves `parameters` downhill, and returns the mean cost. They are held to their start by a
  /// prior of unit variance, which counts for nothing once the residuals vanish. It stops early
  /// when a step gains under `tolerance`, or under a twentieth. `residuals` were last taken at the
  /// result.
  double minimise(Vector& parameters, int most_steps, double tolerance);

 protected:
  /// The result must last until the next call.
  virtual const Vector& residuals(const Vector& parameters) = 0;

  /// A row for each parameter, at those that `residuals` last had, with each column times its
  /// entry of `weights`.
  virtual void jacobian(const Vector& parameters, const Vector& weights, MatrixSpan rows) = 0;
};

double robust_cost(const VectorView& residuals);

}  // namespace radonflow
