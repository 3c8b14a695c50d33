#include "backend/rows.hpp"

#include "backend/dispatch.hpp"
#include "backend/row_loops.hpp"
#include "backend/threads.hpp"

namespace radonflow::backend {
namespace {

constexpr Index entries_per_block = 2048;  // so that a block stays in the first cache

const RowLoops& loops() { return vectorised<RowLoops>(); }

template <class Rows>
auto block_of(Rows& rows, Index first, Index size) {
  return RowsOf<std::remove_reference_t<decltype(*rows.data())>>{
      rows.data() + first * rows.outerStride(), rows.outerStride(), size, rows.cols()};
}

Index block_rows(const MatrixView& rows) {
  return 8 + entries_per_block / (rows.cols() + 1) / 8 * 8;
}

/// Calls body(first, block), where block(matrix) is the same run of rows of any matrix.
template <class Body>
void for_each_block(const MatrixView& rows, const Body& body) {
  parallel_blocks(rows.rows(), block_rows(rows), [&](Index first, Index size) {
    body(first, [=](auto& matrix) { return block_of(matrix, first, size); });
  });
}

/// Adds up body(block) over runs of rows. A run with no gaps in `all` comes as one long row.
template <class Body, class... All>
double sum_over_entries(const Body& body, const MatrixView& rows, const All&... all) {
  const bool has_gaps =
      rows.outerStride() != rows.cols() || ((all.outerStride() != rows.cols()) || ...);
  return parallel_sum(rows.rows(), block_rows(rows), [&](Index first, Index size) {
    return body([=](auto& matrix) {
      auto run = block_of(matrix, first, size);
      return has_gaps ? run : decltype(run){run.data, 0, 1, run.count * run.dim};
    });
  });
}

const double* or_null(const VectorView& values) {
  return values.size() > 0 ? values.data() : nullptr;
}

}  // namespace

void map_rows(const MatrixView& in, const VectorView& origin, const VectorView& scale,
              const VectorView& shift, MatrixSpan out) {
  for_each_block(in, [&](Index /*first*/, auto block) {
    loops().map(block(in), or_null(origin), or_null(scale), or_null(shift), block(out));
  });
}

void row_dots(const MatrixView& a, const MatrixView& b, VectorSpan dots) {
  for_each_block(a,
                 [&](Index first, auto block) { loops().dots(block(a), block(b), &dots[first]); });
}

void spring_rows(const MatrixView& x, const VectorView& centre, const VectorView& stiffness,
                 MatrixSpan pulls, VectorSpan energies) {
  for_each_block(x, [&](Index first, auto block) {
    loops().pulls(block(x), centre.data(), stiffness.data(), block(pulls), &energies[first]);
  });
}

void scale_rows(const MatrixView& in, const VectorView& factors, MatrixSpan out) {
  for_each_block(in, [&](Index first, auto block) {
    loops().scale(block(in), factors.data() + first, block(out));
  });
}

void add_scaled_rows(const MatrixView& in, const MatrixView& steps, const VectorView& factors,
                     MatrixSpan out) {
  for_each_block(in, [&](Index first, auto block) {
    loops().add_scaled(block(in), block(steps), factors.data() + first, block(out));
  });
}

double advance(const MatrixView& in, double step_size, const MatrixView& steps, MatrixSpan out) {
  return sum_over_entries(
      [&](auto block) { return loops().advance(block(in), step_size, block(steps), block(out)); },
      in, steps, out);
}

double sum_of_squares(const MatrixView& rows) {
  return sum_over_entries([&](auto block) { return loops().squares(block(rows)); }, rows);
}

void copy_rows(const MatrixView& in, MatrixSpan out) {
  map_rows(in, Vector(), Vector(), Vector(), out);
}

Matrix copy_of(const MatrixView& rows) {
  Matrix copy = large_matrix(rows.rows(), rows.cols());
  copy_rows(rows, copy);
  return copy;
}

void moment_features(const MatrixView& x, const VectorView& centre, const VectorView& scale,
                     const MatrixView& thresholds, MatrixSpan features) {
  loops().features(block_of(x, 0, x.rows()), centre.data(), scale.data(),
                   block_of(thresholds, 0, thresholds.rows()), block_of(features, 0, x.rows()));
}

void transpose(const MatrixView& in, MatrixSpan out) {
  loops().transpose(block_of(in, 0, in.rows()), block_of(out, 0, out.rows()));
}

void ColumnMoments::measure(const MatrixView& x, const MatrixView& s, const VectorView& weights) {
  constexpr Index kinds = 5, most_parts = 16;
  const Index block = std::max<Index>(block_rows(x), 16);
  const Index parts = std::clamp<Index>(x.rows() / (8 * block), 1, most_parts);
  const Index part_rows = block_count(x.rows(), parts);
  table_.setZero(kinds * parts, x.cols());
  parallel_blocks(x.rows(), part_rows, [&](Index start, Index count) {
    for (Index first = start; first < start + count; first += block) {
      const Index size = std::min(block, start + count - first);
      loops().add_moments(block_of(x, first, size), block_of(s, first, size),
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
