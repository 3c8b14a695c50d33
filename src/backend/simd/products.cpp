// After Goto and van de Geijn (2008): a panel of b stays in the first cache while the rows of a
// pass over it, and a patch of c stays in registers.
#include <algorithm>

#include "backend/dispatch.hpp"
#include "backend/product_loops.hpp"
#include "backend/simd/transpose.hpp"

namespace radonflow::backend {
namespace {

constexpr Index patch_rows = 6, patch_vectors = lanes == 8 ? 4 : 2, panel_depth = 128;

/// The rows of c from `first` on, in patches of `rows` and then of fewer.
template <Index vectors, Index rows = patch_rows>
void multiply_patches(const Product& p, const double* panel, Index first) {
  const Index row_step = p.a.transposed ? 1 : p.a.stride,
              term_step = p.a.transposed ? p.a.stride : 1;
  const Index last_count = p.cols - (vectors - 1) * lanes;
  for (; first + rows <= p.rows; first += rows) {
    Lanes sums[rows][vectors] = {};
    const double *a = p.a.data + first * row_step, *b = panel;
    Index left = p.depth;
    do {
      for (Index r = 0; r < rows; ++r) {
        for (Index v = 0; v < vectors; ++v) sums[r][v] += a[r * row_step] * load(b + v * lanes);
      }
      a += term_step;
      b += vectors * lanes;
    } while (--left > 0);
#pragma GCC unroll 6
    for (Index r = 0; r < rows; ++r) {
#pragma GCC unroll 4
      for (Index v = 0; v < vectors; ++v) {
        double* c = p.c + (first + r) * p.c_stride + v * lanes;
        const Index count = v + 1 < vectors ? lanes : last_count;
        sums[r][v] = p.scale * sums[r][v] + (p.adds ? load_some(c, count) : Lanes{});
      }
    }
#pragma GCC unroll 6
    for (Index r = 0; r < rows; ++r) {
#pragma GCC unroll 4
      for (Index v = 0; v < vectors; ++v) {
        store_some(p.c + (first + r) * p.c_stride + v * lanes, v + 1 < vectors ? lanes : last_count,
                   sums[r][v]);
      }
    }
  }
  if constexpr (rows > 1)
    multiply_patches<vectors, rows == patch_rows ? 4 : rows / 2>(p, panel, first);
}

template <Index vectors = patch_vectors>
void multiply_panel(const Product p) {
  constexpr Index width = vectors * lanes;
  if constexpr (vectors > 1) {
    if (p.cols <= width - lanes) return multiply_panel<vectors - 1>(p);
  }
  alignas(64) double panel[panel_depth * width];
  const Index last = width - lanes;
  if (p.b.transposed) {
    for (Index k = 0; k < p.depth && p.cols < width; ++k) store(panel + k * width + last, Lanes{});
    copy_transposed(p.b.data, p.b.stride, p.cols, p.depth, panel, width);
  } else {
    for (Index k = 0; k < p.depth; ++k) {
      const double* row = p.b.data + k * p.b.stride;
      for (Index j = 0; j < last; j += lanes) store(panel + k * width + j, load(row + j));
      store(panel + k * width + last, load_some(row + last, p.cols - last));
    }
  }
  multiply_patches<vectors>(p, panel, 0);
}

void multiply(const Product p) {
  constexpr Index width = patch_vectors * lanes;
  const Index stages = (p.depth + panel_depth - 1) / panel_depth;
  const Index depth = (p.depth + stages - 1) / stages;
  for (Index k = 0; k < p.depth; k += depth) {
    for (Index j = 0; j < p.cols; j += width) {
      multiply_panel({p.a.from(0, k), p.b.from(k, j), p.rows, std::min(width, p.cols - j),
                      std::min(depth, p.depth - k), p.c + j, p.c_stride, p.scale, p.adds || k > 0});
    }
  }
}

}  // namespace

RADONFLOW_PROVIDE(ProductLoops, multiply)

}  // namespace radonflow::backend
