// Sums of weights, and choices by them. The weights are mostly held as logarithms.
#pragma once

#include <cmath>
#include <vector>

#include "radonflow/random.hpp"

namespace radonflow {

/// Each weight over the greatest. Most are often too small to count, and are not worked out.
inline Vector relative_weights(const VectorView& log_weights, double top) {
  return log_weights.unaryExpr(
      [&](double entry) { return entry < top - 40 ? 0 : std::exp(entry - top); });
}

/// log Σ exp.
inline double log_sum(const VectorView& terms) {
  const double top = terms.maxCoeff();
  return std::isinf(top) ? top : top + std::log(relative_weights(terms, top).sum());
}

inline Vector log_row_sums(const Matrix& terms) {
  return Vector::NullaryExpr(terms.rows(), [&](Index i) { return log_sum(terms.row(i)); });
}

inline Vector normalised(const Vector& log_weights) {
  return log_weights.array() - log_sum(log_weights);
}

/// An index, with a chance proportional to its weight.
inline Index choose(const VectorView& log_weights, Random& random) {
  const Vector weights = relative_weights(log_weights, log_weights.maxCoeff());
  double left = random.uniform() * weights.sum();
  Index k = 0;
  while (k + 1 < weights.size() && (left -= weights[k]) > 0) ++k;
  return k;
}

/// Systematic resampling, by weights that are not logarithms.
inline std::vector<Index> systematic_rows(const Vector& weights, Index count, Random random) {
  std::vector<Index> rows;
  const double gap = weights.sum() / count;
  double ahead = random.uniform() * gap;
  for (Index i = 0; i < weights.size(); ++i) {
    for (ahead -= weights[i]; ahead < 0; ahead += gap) rows.push_back(i);
  }
  rows.resize(count, rows.back());
  return rows;
}

}  // namespace radonflow
