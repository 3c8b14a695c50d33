// An affine map x = centre + scale ∘ (R z) under which the target is near N(0, I). R is symmetric,
// so each z_j stays as close to its x_j as it can.
//
// The covariance Σ that it stands for solves Σ cov(s) Σ = cov(x): the geometric mean of cov(x) and
// cov(s)⁻¹. That is exact for a Gaussian wherever the points lie, even far from its bulk.
#pragma once

#include "radonflow/archive.hpp"
#include "radonflow/flow.hpp"

namespace radonflow {

class Whitening {
 public:
  Whitening() = default;
  explicit Whitening(Index dim) : centre_(Vector::Zero(dim)), scale_(Vector::Ones(dim)) {}

  /// Fits draws, and keeps what it knew where they say too little. At a wall the scores miss the
  /// steepest slope of all, so `walled` keeps Σ below cov(x).
  void fit(const Particles& draws, bool walled);

  /// Makes later fits dense in any dimension, given the draws. Each then costs d³.
  void prefer_dense() { prefers_dense_ = true; }

  void to_target(const MatrixView& z, MatrixSpan x) const;
  void score_from_target(const MatrixSpan& scores) const;  ///< in place

  [[nodiscard]] Particles from_target(Particles x) const;
  [[nodiscard]] Particles to_target(Particles z) const;

  [[nodiscard]] const Vector& scale() const { return scale_; }
  [[nodiscard]] double log_determinant() const { return log_determinant_; }

  /// Empty where the target's coordinates lie near the axes.
  [[nodiscard]] Marginals marginals() const;

  /// Each row's projections on the directions of the target's coordinates, or on the axes where
  /// there are too many of them.
  [[nodiscard]] Matrix along_marginals(const MatrixView& rows) const;

  void persist(Archive& archive);

 private:
  void fit_dense(const Matrix& x, const Matrix& s, bool walled);
  void fit_low_rank(Matrix& x, Matrix& s, bool walled);
  void apply(MatrixSpan rows, bool inverse) const;  // R or R⁻¹

  Vector centre_, scale_;
  Matrix root_, inverse_root_;  // R and R⁻¹, in few dimensions
  Matrix basis_;                // in many, R = I + basisᵀ (stretch − 1) basis
  Vector stretch_;
  double log_determinant_ = 0;
  bool prefers_dense_ = false;
};

}  // namespace radonflow
