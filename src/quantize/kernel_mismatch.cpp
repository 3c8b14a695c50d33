#include "quantize/kernel_mismatch.hpp"

#include <cmath>

#include "core/checks.hpp"
#include "radonflow/pair_sums.hpp"

namespace radonflow::compression {

KernelMismatch::KernelMismatch(std::shared_ptr<const PoolKernel> pool, IndexVector line, Index n)
    : pool_(std::move(pool)), line_(std::move(line)), witness_(pool_->padded(-n * pool_->means)) {
  for (const Index row : line_.head(n)) pool_->add(row, 1, witness_);
  const PointSet origin(Matrix::Zero(1, 1));
  const double variance = kernel_matrix(pool_->kernel, origin, origin)(0, 0) - pool_->total;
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
  pool_->add(line_[leaving], -1, without_leaving_);
  const double staying = without_leaving_[line_[leaving]];
  for (Index i = 0; i < costs.size(); ++i) {
    costs[i] += static_cast<float>(factor_ * (without_leaving_[line_[first + i]] - staying));
  }
}

void KernelMismatch::exchange(Index leaving, Index entering) {
  pool_->add(line_[entering], 1, without_leaving_);
  witness_.swap(without_leaving_);
  std::swap(line_[leaving], line_[entering]);
}

}  // namespace radonflow::compression
