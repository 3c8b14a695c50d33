// Inputs with laws of their own and no dependence. Their joint law is known exactly, so points are
// not limited by the error of a sample.
#pragma once

#include "radonflow/quantize.hpp"

namespace radonflow::compression {

/// Each law's quantiles at the same levels, which are finest in the tails.
struct QuantileGrid {
  /// Fine enough for n points.
  QuantileGrid(const IndependentLaws& laws, Index n);

  /// A Latin hypercube.
  [[nodiscard]] Matrix draw(Index count, Random random) const;

  Matrix values;   ///< a column for each law
  Vector weights;  ///< sum to 1
};

}  // namespace radonflow::compression
