#include "backend/products.hpp"

#include "backend/buffer.hpp"
#include "backend/dispatch.hpp"
#include "backend/threads.hpp"

namespace radonflow::backend {
namespace {

double nanoseconds_for(Index rows, Index cols, Index depth) {
  return 0.02 * static_cast<double>(rows + 3) * (cols + 4) * (depth + 6);
}

/// Halves the longer side of the result until its tiles are short work, or fit the second cache
/// and are enough to share.
void multiply_in_tiles(const Product& whole) {
  Index rows = whole.rows, cols = whole.cols;
  const auto tiles = [&] { return block_count(whole.rows, rows) * block_count(whole.cols, cols); };
  const auto nanoseconds = [&] { return nanoseconds_for(rows, cols, whole.depth); };
  while (nanoseconds() > 8000 && std::max(rows, cols) > (tiles() < 4 ? 48 : 256)) {
    if (rows > cols) {
      rows = block_count(rows, 24) * 12;
    } else {
      cols = block_count(cols, 64) * 32;
    }
  }
  const Index across = block_count(whole.cols, cols);
  parallel_for(tiles(), [&](Index task) {
    const Index row = task / across * rows, col = task % across * cols;
    vectorised<ProductLoops>().multiply(
        {whole.a.from(row, 0), whole.b.from(0, col), std::min(rows, whole.rows - row),
         std::min(cols, whole.cols - col), whole.depth, whole.c + row * whole.c_stride + col,
         whole.c_stride, whole.scale, whole.adds});
  });
}

void multiply(double scale, const Operand& a, const Operand& b, bool adds, MatrixSpan& result) {
  const Index rows = a.rows, cols = b.cols, depth = a.cols;
  const Index parts = std::min<Index>(depth / std::max<Index>(256, 4 * (rows + cols)), 16);
  const bool is_split = parts > 1 && rows * cols <= 256 * 256;
  if (!adds && (is_split || depth == 0)) result.setZero();
  if (result.size() == 0 || depth == 0) return;
  if (!is_split) {
    return multiply_in_tiles(
        {a.factor, b.factor, rows, cols, depth, result.data(), result.outerStride(), scale, adds});
  }
  // Long sums for a small result are shared out by their terms.
  thread_local Scratch scratch;
  auto sums = scratch.matrix(parts * rows, cols);
  parallel_for(parts, [&](Index part) {
    const Index first = part * depth / parts, end = (part + 1) * depth / parts;
    vectorised<ProductLoops>().multiply({a.factor.from(0, first), b.factor.from(first, 0), rows,
                                         cols, end - first, &sums(part * rows, 0), cols, scale,
                                         false});
  });
  for (Index part = 0; part < parts; ++part) result += sums.middleRows(part * rows, rows);
}

}  // namespace

void multiply(double scale, const Operand& a, const Operand& b, MatrixSpan result) {
  multiply(scale, a, b, false, result);
}

void add_product(double scale, const Operand& a, const Operand& b, MatrixSpan result) {
  multiply(scale, a, b, true, result);
}

}  // namespace radonflow::backend
