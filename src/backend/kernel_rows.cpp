#include "backend/kernel_rows.hpp"

#include <cmath>

#include "backend/dispatch.hpp"
#include "backend/kernel_row_loops.hpp"

namespace radonflow::backend {

constexpr Index block = PackedRows::block;

Vector KernelRows::padded(const VectorView& values) const {
  Vector sums = Vector::Constant(points_.blocks() * block, INFINITY);
  sums.head(values.size()) = values;
  return sums;
}

Index KernelRows::add(const VectorView& point, const VectorView& score, double factor,
                      Vector& sums) const {
  const Index run = std::clamp<Index>(512 / points_.cols(), 1, 32);  // blocks in a task
  const bool stein = scores_.rows() > 0;
  const auto add_row = vectorised<KernelRowLoops>().add_row;
  Vector least(block_count(points_.blocks(), run));
  parallel_blocks(points_.blocks(), run, [&](Index first, Index size) {
    least[first / run] = add_row(profile_,
                                 {points_.data(first), stein ? scores_.data(first) : nullptr, size,
                                  points_.cols(), point.data(), score.data()},
                                 factor, sums.data() + first * block);
  });
  const double* winner = std::min_element(least.data(), least.data() + least.size());
  const auto found =
      std::find(sums.begin() + (winner - least.data()) * run * block, sums.end(), *winner);
  return std::min<Index>(found - sums.begin(), points_.rows() - 1);
}

Index KernelRows::add(Index row, double factor, Vector& sums) const {
  const auto unpack = [row](const PackedRows& rows) {
    return Vector(Vector::NullaryExpr(rows.cols(), [&](Index k) { return rows(row, k); }));
  };
  return add(unpack(points_), unpack(scores_), factor, sums);
}

}  // namespace radonflow::backend
