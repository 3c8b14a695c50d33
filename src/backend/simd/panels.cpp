#include "backend/dispatch.hpp"
#include "backend/panel_loops.hpp"
#include "backend/simd/lanes.hpp"

namespace radonflow::backend {
namespace {

constexpr Index width = PanelLoops::width;

/// Pairs `height` rows, from `row` on, with one panel. The totals stay in registers.
template <Index height, class Step>
void pair_tile(const PanelLoops::Block& block, Index row, Index panel, double start, Step step) {
  const double* rows = block.rows + row * block.row_stride;
  for (Index j = 0; j < width; j += 2 * lanes) {
    const double* points = block.panels + panel * width * block.dim + j;
    Lanes left[height], right[height];
    for (Index i = 0; i < height; ++i) left[i] = right[i] = broadcast(start);
    for (Index k = 0; k < block.dim; ++k) {
      for (Index i = 0; i < height; ++i) {
        const Lanes coordinate = broadcast(rows[i * block.row_stride + k]);
        left[i] = step(left[i], coordinate, load(points + k * width));
        right[i] = step(right[i], coordinate, load(points + k * width + lanes));
      }
    }
    double* result = block.result + row * block.result_stride + panel * width + j;
    const Index stride = block.result_stride;
    for (Index i = 0; i < height; ++i) {
      store(result + i * stride, left[i]);
      store(result + i * stride + lanes, right[i]);
    }
  }
}

template <class Step>
void pair_block(const PanelLoops::Block block, double start, Step step) {
  for (Index panel = 0; panel < block.n_panels; ++panel) {
    Index row = 0;
    if constexpr (lanes == 8) {  // with twice the registers
      for (; row + 8 <= block.n_rows; row += 8) pair_tile<8>(block, row, panel, start, step);
    }
    for (; row + 4 <= block.n_rows; row += 4) pair_tile<4>(block, row, panel, start, step);
    for (; row < block.n_rows; ++row) pair_tile<1>(block, row, panel, start, step);
  }
}

void pair(Pairing pairing, const PanelLoops::Block& block) {
  switch (pairing) {
    case Pairing::dot:
      return pair_block(block, 0, [](Lanes total, Lanes a, Lanes b) { return total + a * b; });
    case Pairing::squared_distance:
      return pair_block(block, 0,
                        [](Lanes total, Lanes a, Lanes b) { return total + (a - b) * (a - b); });
    case Pairing::common_volume:
      return pair_block(block, 1, [](Lanes total, Lanes a, Lanes b) { return total * min(a, b); });
  }
}

}  // namespace

RADONFLOW_PROVIDE(PanelLoops, pair)

}  // namespace radonflow::backend
