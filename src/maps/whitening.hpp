// An affine map x = centre + scale ∘ (R z) under which the target is near N(0, I). R is symmetric,
// so each z_j stays as close to its x_j as it can.
//
// The covariance Σ that it stands for solves Σ cov(s) Σ = cov(x): the geometric mean of cov(x) and
// cov(s)⁻¹. That is exact for a Gaussian wherever the points lie, even far from its bulk.
#pragma once

#include "radonflow/archive.hpp"
#include "radonflow/particles.hpp"

namespace radonflow {

class Whitening {
 public:
  /// The identity, until it is fitted.
  Whitening() = default;
  Whitening(Vector centre, const Vector& scale);

  /// Fits draws, and keeps what it knew where they say too little. At a wall the scores miss the
  /// steepest slope of all, so `walled` keeps Σ below cov(x).
  void fit(const Particles& draws, bool walled);

  /// Makes later fits dense in any dimension, given the draws. Each then costs d³.
  void prefer_dense() { prefers_dense_ = true; }

  /// Where the scores of the draws put the centre, in these coordinates, or as far that way as
  /// `longest` allows. For a Gaussian it is exact, as their mean is not.
  [[nodiscard]] Vector way_to_the_centre(const Particles& draws, double longest = HUGE_VAL) const;

  /// Moves the origin to the point that now has the coordinates `z`.
  void recentre(const Vector& z);

  /// In place. Any of the three may be empty.
  void to_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const;
  void from_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const;

  [[nodiscard]] const Vector& scale() const { return scale_; }
  [[nodiscard]] double log_determinant() const { return log_determinant_; }

  void persist(Archive& archive);

 private:
  void fit_dense(const Matrix& x, const Matrix& s, bool walled);
  void fit_low_rank(Matrix& x, Matrix& s, bool walled);
  void apply(MatrixSpan rows, bool inverse) const;  // R or R⁻¹

  Vector centre_, scale_, inverse_scale_;
  Matrix root_, inverse_root_;  // R and R⁻¹, in few dimensions
  Matrix basis_;                // in many, R = I + basisᵀ (stretch − 1) basis
  Vector stretch_;
  double log_determinant_ = 0;
  bool prefers_dense_ = false;
};

}  // namespace radonflow
