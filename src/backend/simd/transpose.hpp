#pragma once

#include <utility>

#include "backend/simd/partial.hpp"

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

/// Lane k of the result is the sum of `vectors[k]`. They are overwritten.
template <Index block = 1>
[[gnu::always_inline]] inline Lanes sum_each(Lanes* vectors) {
  if constexpr (block == lanes) {
    return vectors[0];
  } else {
#pragma GCC unroll 8
    for (Index row = 0; row < lanes; row += 2 * block) {
      swap_blocks<block>(vectors[row], vectors[row + block], std::make_index_sequence<lanes>());
      vectors[row] += vectors[row + block];
    }
    return sum_each<2 * block>(vectors);
  }
}

/// to[j][i] = from[i][j], for `from` of rows × cols.
inline void copy_transposed(const double* from, Index from_stride, Index rows, Index cols,
                            double* to, Index to_stride) {
  const auto copy_square = [=](Index i, Index j, Index height, Index width)
      __attribute__((always_inline)) {
    Lanes square[lanes];
#pragma GCC unroll 8
    for (Index k = 0; k < lanes; ++k) {
      square[k] = k < height ? load_some(from + (i + k) * from_stride + j, width) : Lanes{};
    }
    transpose(square);
#pragma GCC unroll 8
    for (Index k = 0; k < lanes; ++k) {
      if (k < width) store_some(to + (j + k) * to_stride + i, height, square[k]);
    }
  };
  if ((rows == 1 && to_stride == 1) || (cols == 1 && from_stride == 1)) {
    return for_each_vector(rows * cols, [=](auto get, auto put) { put(to, get(from)); });
  }
  for (Index i = 0; i < rows; i += lanes) {
    const Index height = rows - i < lanes ? rows - i : lanes;
    Index j = 0;
    for (; height == lanes && j + lanes <= cols; j += lanes) copy_square(i, j, lanes, lanes);
    for (; j < cols; j += lanes) copy_square(i, j, height, cols - j < lanes ? cols - j : lanes);
  }
}

}  // namespace radonflow::backend
