#include "quantize/pool_kernel.hpp"

#include "radonflow/pair_sums.hpp"

namespace radonflow::compression {

PoolKernel::PoolKernel(const Kernel& kernel, const MatrixView& points, const VectorView& weights)
    : kernel(kernel) {
  const bool keeps_values = points.rows() <= 8 * points.cols();
  if (const PointSet pool(points); keeps_values) {
    values_ = kernel_matrix(kernel, pool, pool);
    means = values_ * weights;
  } else {
    means = kernel_sums(kernel, pool, pool, weights);
  }
  // Packed only now, so that the two copies of the points never take room at once.
  if (!keeps_values) rows_.emplace(kernel, backend::PackedRows(points));
  total = weights.dot(means);
}

Vector PoolKernel::padded(const VectorView& values) const {
  return rows_ ? rows_->padded(values) : Vector(values);
}

Index PoolKernel::add(Index row, double factor, Vector& sums) const {
  if (rows_) return rows_->add(row, factor, sums);
  sums += factor * values_.row(row).transpose();
  return std::min_element(sums.begin(), sums.end()) - sums.begin();
}

}  // namespace radonflow::compression
