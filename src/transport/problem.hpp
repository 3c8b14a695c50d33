// What the sliced and the exact distance share: their checks, masses and means.
#pragma once

#include <cstdint>
#include <vector>

#include "radonflow/arrays.hpp"

namespace radonflow::transport {

using Mass = std::int64_t;

/// The masses of one set's points.
struct Weighting {
  [[nodiscard]] bool is_equal() const { return unequal.empty(); }
  [[nodiscard]] std::vector<Mass> masses() const {
    return is_equal() ? std::vector<Mass>(count, each) : unequal;
  }

  Index count;
  Mass each = 0;
  std::vector<Mass> unequal{};
};

/// Two weightings as positive whole numbers with the same total, so that their sums are exact.
/// Either both are equal, or neither counts as such.
struct Masses {
  /// Empty weights are equal ones.
  Masses(const Vector& x_weights, Index x_count, const Vector& y_weights, Index y_count);

  [[nodiscard]] double share(Mass mass) const {
    return static_cast<double>(mass) / static_cast<double>(total);
  }

  Weighting x, y;
  Mass total;
  /// A move of at most this much comes from rounding the weights.
  Mass rounding = 0;
};

void require_order(double p);
void require_same_dim(Index x_dim, Index y_dim);

/// Whether a sum of powers is safe from having overflowed or underflowed.
inline bool is_in_range(double sum) { return sum > 1e-250 && sum < 1e250; }

/// (Σ shares_i |gaps_i|^p)^(1/p) for any p ≥ 1, with no overflow. Null shares are 1/count.
double power_mean(const VectorView& gaps, const double* shares, double p);

}  // namespace radonflow::transport
