#pragma once

#include <cstddef>

namespace radonflow::backend {

/// A row-major matrix in memory, to be read as it is or transposed.
struct Factor {
  const double* data;
  std::ptrdiff_t stride;
  bool transposed;
};

struct ProductLoops {
  /// Up to this many rows, columns and terms, `multiply_add` allocates nothing.
  static constexpr std::ptrdiff_t tile = 120;

  /// c += a · b, for a of rows × depth and b of depth × cols.
  void (*multiply_add)(Factor a, Factor b, std::ptrdiff_t rows, std::ptrdiff_t cols,
                       std::ptrdiff_t depth, double* c, std::ptrdiff_t c_stride);
};

}  // namespace radonflow::backend
