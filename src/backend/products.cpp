#include "backend/products.hpp"

#include "backend/dispatch.hpp"
#include "backend/threads.hpp"

namespace radonflow::backend {
namespace {

Factor from(Factor factor, Index row, Index col) {
  factor.data += factor.transposed ? col * factor.stride + row : row * factor.stride + col;
  return factor;
}

}  // namespace

void multiply(const Operand& a, const Operand& b, MatrixSpan result) {
  constexpr Index tile = ProductLoops::tile;
  const auto multiply_add = vectorised<ProductLoops>().multiply_add;
  const Index across = block_count(b.cols, tile);
  const double nanoseconds = 0.05 * std::min(tile, a.rows) * std::min(tile, b.cols) * (a.cols + 8);
  parallel_for(block_count(a.rows, tile) * across, nanoseconds, [&](Index task) {
    const Index row = task / across * tile;
    const Index col = task % across * tile;
    auto block = result.block(row, col, std::min(tile, a.rows - row), std::min(tile, b.cols - col));
    block.setZero();
    for (Index k = 0; k < a.cols; k += tile) {
      multiply_add(from(a.factor, row, k), from(b.factor, k, col), block.rows(), block.cols(),
                   std::min(tile, a.cols - k), block.data(), block.outerStride());
    }
  });
}

}  // namespace radonflow::backend
