// What the sliced and the exact distance share: their checks, masses and means.
#pragma once

#include <cstdint>
#include <vector>

#include "radonflow/arrays.hpp"

namespace radonflow::transport {

using Mass = std::int64_t;

/// Two weightings as positive whole numbers with the same total, so that their sums are exact.
struct Masses {
  /// Empty weights are equal ones.
  Masses(const Vector& x_weights, Index x_count, const Vector& y_weights, Index y_count);

  [[nodiscard]] double share(Mass mass) const {
    return static_cast<double>(mass) / static_cast<double>(total);
  }

  std::vector<Mass> x, y;
  Mass total;
  /// A move of at most this much comes from rounding the weights.
  Mass rounding = 0;
  /// Whether the weights of x are all equal, and those of y too.
  bool equal;
};

void require_order(double p);
void require_same_dim(Index x_dim, Index y_dim);

/// (Σ shares_i |a_i − b_i|^p)^(1/p) for any p ≥ 1, with no overflow. Null shares are 1/count.
double power_mean(const double* a, const double* b, const double* shares, Index count, double p);

}  // namespace radonflow::transport
