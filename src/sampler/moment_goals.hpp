// A flow meets Stein's identities at its own n particles, so its means and covariances are off by
// the sampling error of the score's rest. The pool has several times as many draws, and gives them
// as those of z + βs, with β = 1 / var s. They are exact for a Gaussian.
#pragma once

#include "radonflow/flow.hpp"

namespace radonflow {

class MomentGoals {
 public:
  MomentGoals() = default;

  /// For n particles, from `draws` near N(0, I). Where n is too small for every covariance, only
  /// the variances of the `marginals` count.
  MomentGoals(const Particles& draws, const Marginals& marginals, Index n);

  /// One step of Newton's method, by an affine map of all the points.
  void approach(MatrixSpan points, const Marginals& marginals) const;

  [[nodiscard]] double mean_square() const { return mean_square_; }

  void persist(Archive& archive);

 private:
  Vector mean_, variances_;
  Matrix covariance_;
  double mean_square_ = 0;
};

}  // namespace radonflow
