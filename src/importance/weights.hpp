// Importance weights, and what weighted points say.
#pragma once

#include <vector>

#include "search/log_weights.hpp"

namespace radonflow {

/// Weights that sum to 1, or zeros if every logarithm is −∞.
Vector shares_of(const VectorView& log_weights);

/// Kish's (Σ w)² / Σ w².
double effective_size(const VectorView& weights);

/// The highest cap under which none is over this share of their sum, or else the least of them.
double log_cap(const Vector& log_weights, double greatest_share);

/// Hill's (1975) estimate of 1/α for a tail like w^−α, from the largest 3√n. From about 0.7 on, no
/// practical number of draws gives a reliable mean (Vehtari et al., 2024).
double tail_index(Vector log_weights);

/// The rows of a systematic sample, in random order.
std::vector<Index> resampled(const Vector& weights, Index count, Random random);

/// The rows whose weight exceeds `least`.
std::vector<Index> heavier_than(const Vector& weights, double least);

/// At most `most` rows, and the weight below which they are only a systematic sample.
std::pair<std::vector<Index>, double> thinned_rows(const Vector& weights, Index most);

/// Points whose weights sum to 1.
struct Cloud {
  Matrix points;
  Vector weights;

  /// At most `most` points that stand for these.
  static Cloud of(const MatrixView& points, const Vector& weights, Index most);

  [[nodiscard]] Vector mean() const { return points.transpose().lazyProduct(weights); }
  [[nodiscard]] Matrix offsets() const { return points.rowwise() - mean().transpose(); }
  [[nodiscard]] Matrix covariance() const;

  /// In coordinates of zero mean and unit covariance, each made of its own and the earlier ones.
  [[nodiscard]] Matrix whitened(double* log_determinant = nullptr) const;
};

}  // namespace radonflow
