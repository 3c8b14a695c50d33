#pragma once

#include <array>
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

/// Between rows of `width` with no gaps and a long row for each column, in either direction. The
/// compiler turns these into a few shuffles.
template <Index width>
void split_columns(const double* __restrict from, Index count, double* __restrict to,
                   Index stride) {
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < width; ++j) to[j * stride + i] = from[i * width + j];
  }
}
template <Index width>
void join_columns(const double* __restrict from, Index stride, Index count, double* __restrict to) {
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < width; ++j) to[i * width + j] = from[j * stride + i];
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
  static constexpr std::array splits{split_columns<1>, split_columns<2>, split_columns<3>,
                                     split_columns<4>};
  static constexpr std::array joins{join_columns<1>, join_columns<2>, join_columns<3>,
                                    join_columns<4>};
  if (rows == 0 || cols == 0) return;
  if (cols <= 4 && from_stride == cols) return splits[cols - 1](from, rows, to, to_stride);
  if (rows <= 4 && to_stride == rows) return joins[rows - 1](from, from_stride, cols, to);
  for (Index i = 0; i < rows; i += lanes) {
    const Index height = rows - i < lanes ? rows - i : lanes;
    Index j = 0;
    for (; height == lanes && j + lanes <= cols; j += lanes) copy_square(i, j, lanes, lanes);
    for (; j < cols; j += lanes) copy_square(i, j, height, cols - j < lanes ? cols - j : lanes);
  }
}

}  // namespace radonflow::backend
