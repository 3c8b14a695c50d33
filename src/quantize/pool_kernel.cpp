#include "quantize/pool_kernel.hpp"

#include "radonflow/pair_sums.hpp"

namespace radonflow::compression {

PoolKernel::PoolKernel(const Kernel& kernel, const MatrixView& points, const VectorView& weights)
    : kernel(kernel) {
  const PointSet pool(points);
  if (points.rows() <= 8 * points.cols()) {
    values_ = kernel_matrix(kernel, pool, pool);
    means = values_ * weights;
  } else {
    rows_.emplace(kernel, backend::PackedRows(points));
    means = kernel_sums(kernel, pool, pool, weights);
  }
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
