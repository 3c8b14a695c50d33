// The inner loop of the product mismatch in balancing/products.hpp.
#pragma once

#include <cstddef>

namespace radonflow::backend {

/// Points lie in blocks of this many, each of which has one coordinate after another.
constexpr std::ptrdiff_t points_in_a_block = 64;

struct SquaredDotLoops {
  /// squares[i] = (x_i · point)² for the points x_i of `count` blocks.
  void (*squared_dots)(const float* blocks, std::ptrdiff_t count, std::ptrdiff_t dim,
                       const float* point, float* squares);
};

}  // namespace radonflow::backend
