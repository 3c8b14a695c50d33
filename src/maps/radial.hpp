// Stretches each point along its ray, y = z exp(c + a |z|²). It brings a tail that is heavy in
// every direction at once, as a multivariate Student t's is, near N(0, I): with ν degrees of
// freedom, a is about 1/(2ν) far out. Default-constructed, it is the identity.
#pragma once

#include "maps/whitening.hpp"

namespace radonflow {

class Radial {
 public:
  /// From whitened draws, by the law that their scores give the logarithm of the radius.
  static Radial fit(const Particles& draws);

  [[nodiscard]] bool is_identity() const { return growth_ == 0; }

  /// In place. `scores` and `log_density` may be empty.
  void to_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const;
  void from_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const;

  void persist(Archive& archive);

 private:
  /// log det ∂y/∂z, and its gradient over z, where |z|² is `square`.
  [[nodiscard]] std::pair<double, double> log_determinant(double square, Index dim) const;

  double offset_ = 0, growth_ = 0;  // c and a
};

/// Refits `whitening` to heavy-tailed draws. Each is first moved along its ray until its distance
/// equals the size of its score, as a Gaussian's would, so that the furthest few do not rule.
void fit_elliptical(Whitening& whitening, const Particles& draws);

}  // namespace radonflow
