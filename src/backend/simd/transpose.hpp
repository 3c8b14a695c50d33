#pragma once

#include <utility>

#include "backend/simd/lanes.hpp"

namespace radonflow::backend {

/// Swaps the off-diagonal blocks of size `block` between two rows of a square.
template <Index block, size_t... lane>
inline void swap_blocks(Lanes& upper, Lanes& lower, std::index_sequence<lane...> /*lanes*/) {
  const Lanes a = upper;
  const Lanes b = lower;
  upper = __builtin_shufflevector(a, b, ((lane & block) ? lanes + lane - block : lane)...);
  lower = __builtin_shufflevector(a, b, ((lane & block) ? lanes + lane : lane + block)...);
}

/// Transposes `lanes` vectors in place, in registers.
template <Index block = 1>
[[gnu::always_inline]] inline void transpose(Lanes* square) {
  if constexpr (block < lanes) {
#pragma GCC unroll 8
    for (Index row = 0; row < lanes; ++row) {
      if (row & block) continue;
      swap_blocks<block>(square[row], square[row + block], std::make_index_sequence<lanes>());
    }
    transpose<2 * block>(square);
  }
}

/// to[j][i] = from[i][j], for `from` of rows × cols.
inline void copy_transposed(const double* from, Index from_stride, Index rows, Index cols,
                            double* to, Index to_stride) {
  if (rows < lanes || cols < lanes) {
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < cols; ++j) to[j * to_stride + i] = from[i * from_stride + j];
    }
    return;
  }
  // The last square in each direction overlaps its neighbour rather than overhang.
  for (Index next_row = 0; next_row < rows; next_row += lanes) {
    const Index i = next_row + lanes <= rows ? next_row : rows - lanes;
    for (Index next_col = 0; next_col < cols; next_col += lanes) {
      const Index j = next_col + lanes <= cols ? next_col : cols - lanes;
      Lanes square[lanes];
      for (Index k = 0; k < lanes; ++k) square[k] = load(from + (i + k) * from_stride + j);
      transpose(square);
      for (Index k = 0; k < lanes; ++k) store(to + (j + k) * to_stride + i, square[k]);
    }
  }
}

}  // namespace radonflow::backend
