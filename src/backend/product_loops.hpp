#pragma once

#include <cstddef>

namespace radonflow::backend {

/// A row-major matrix in memory, to be read as it is or transposed.
struct Factor {
  const double* data;
  std::ptrdiff_t stride;
  bool transposed;

  /// The part from this entry on.
  [[nodiscard]] Factor from(std::ptrdiff_t row, std::ptrdiff_t col) const {
    return {data + (transposed ? col * stride + row : row * stride + col), stride, transposed};
  }
};

/// c = scale · a · b, or c += scale · a · b, for a of rows × depth and b of depth × cols.
struct Product {
  Factor a, b;
  std::ptrdiff_t rows, cols, depth;
  double* c;
  std::ptrdiff_t c_stride;
  double scale;
  bool adds;
};

struct ProductLoops {
  /// Each entry's bits depend only on its row of a and its column of b.
  void (*multiply)(Product product);
};

}  // namespace radonflow::backend
