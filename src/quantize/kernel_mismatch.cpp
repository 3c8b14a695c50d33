#include "quantize/kernel_mismatch.hpp"

#include <cmath>

#include "core/checks.hpp"
#include "radonflow/pair_sums.hpp"

namespace radonflow::compression {

KernelMismatch::KernelMismatch(const Kernel& kernel, const MatrixView& points,
                               const VectorView& weights, IndexVector line, Index n)
    : rows_(kernel, {points.rows(), points.cols(), points}), line_(std::move(line)) {
  const PointSet pool(points);
  const Vector mean = kernel_sums(kernel, pool, pool, weights);
  const PointSet chosen(Matrix(points(line_.head(n), Eigen::indexing::all)));
  witness_ = rows_.padded(kernel_sums(kernel, pool, chosen, Vector::Ones(n)) - n * mean);
  const double at_zero = kernel_total(kernel, PointSet(points.topRows(1)), Vector::Ones(1));
  const double variance = at_zero - weights.dot(mean);
  require(std::isfinite(variance),
          "distances between the draws overflow: rescale them, or standardize");
  factor_ = variance > 1e-200 ? 2 / variance : 0;
}

void KernelMismatch::add_leaving_costs(Index first, Costs& costs) {
  const double offset = witness_[line_[first]];
  for (Index i = 0; i < costs.size(); ++i) {
    costs[i] -= static_cast<float>(factor_ * (witness_[line_[first + i]] - offset));
  }
}

void KernelMismatch::add_entering_costs(Index leaving, Index first, Costs& costs) {
  without_leaving_ = witness_;
  rows_.add(line_[leaving], -1, without_leaving_);
  const double staying = without_leaving_[line_[leaving]];
  for (Index i = 0; i < costs.size(); ++i) {
    costs[i] += static_cast<float>(factor_ * (without_leaving_[line_[first + i]] - staying));
  }
}

void KernelMismatch::exchange(Index leaving, Index entering) {
  rows_.add(line_[entering], 1, without_leaving_);
  witness_.swap(without_leaving_);
  std::swap(line_[leaving], line_[entering]);
}

}  // namespace radonflow::compression
