#include "backend/rows.hpp"

#include <vector>

#include "backend/dispatch.hpp"
#include "backend/row_loops.hpp"
#include "backend/threads.hpp"

namespace radonflow::backend {
namespace {

constexpr Index entries_per_block = 2048;  // so that a block stays in the first cache

template <class Rows>
auto block_of(Rows& rows, Index first, Index size) {
  return RowsOf<std::remove_reference_t<decltype(*rows.data())>>{
      rows.data() + first * rows.outerStride(), rows.outerStride(), size, rows.cols()};
}

Index block_rows(const MatrixView& rows) { return 1 + entries_per_block / rows.cols(); }

template <class Body>
void for_each_block(const MatrixView& rows, const Body& body) {
  parallel_blocks(rows.rows(), block_rows(rows), 0.5 + 0.1 * rows.cols(), body);
}

}  // namespace

void map_rows(const MatrixView& in, const VectorView& origin, const VectorView& scale,
              const VectorView& shift, MatrixSpan out) {
  thread_local std::vector<double> storage;
  if (std::ssize(storage) < in.cols()) storage.resize(in.cols());
  const double* zeros = storage.data();
  for_each_block(in, [&](Index first, Index size) {
    vectorised<RowLoops>().map(block_of(in, first, size), origin.size() > 0 ? origin.data() : zeros,
                               scale.data(), shift.size() > 0 ? shift.data() : zeros,
                               block_of(out, first, size));
  });
}

void row_dots(const MatrixView& a, const MatrixView& b, VectorSpan dots) {
  for_each_block(a, [&](Index first, Index size) {
    vectorised<RowLoops>().dots(block_of(a, first, size), block_of(b, first, size), &dots[first]);
  });
}

void add_scaled_rows(const MatrixView& in, const MatrixView& steps, const VectorView& factors,
                     MatrixSpan out) {
  for_each_block(in, [&](Index first, Index size) {
    vectorised<RowLoops>().add_scaled(block_of(in, first, size), block_of(steps, first, size),
                                      factors.data() + first, block_of(out, first, size));
  });
}

void ColumnMoments::measure(const MatrixView& x, const MatrixView& s, const VectorView& weights) {
  constexpr Index kinds = 5, most_parts = 16;
  const Index block = std::max<Index>(block_rows(x), 16);
  const Index parts = std::min(most_parts, block_count(x.rows(), 16 * block));
  const Index part_rows = block_count(x.rows(), parts);
  table_.setZero(kinds * parts, x.cols());
  parallel_blocks(x.rows(), part_rows, 1 + 0.2 * x.cols(), [&](Index start, Index count) {
    for (Index first = start; first < start + count; first += block) {
      const Index size = std::min(block, start + count - first);
      vectorised<RowLoops>().add_moments(block_of(x, first, size), block_of(s, first, size),
                                         weights.data() + first, x.data(),
                                         &table_(kinds * (start / part_rows), 0));
    }
  });
  for (Index part = 1; part < parts; ++part)
    table_.topRows(kinds) += table_.middleRows(kinds * part, kinds);
  table_.row(1) -= table_.row(0).cwiseAbs2();
  table_.row(3) -= table_.row(2).cwiseAbs2();
  table_.row(4) -= table_.row(0).cwiseProduct(table_.row(2));
  table_.row(0) += x.row(0);
}

}  // namespace radonflow::backend
