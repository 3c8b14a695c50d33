// Weights that are held as logarithms.
#pragma once

#include <cmath>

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

}  // namespace radonflow
