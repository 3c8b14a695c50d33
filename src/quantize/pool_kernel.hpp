// A kernel between the rows of a pool, for methods that choose among them.
#pragma once

#include <optional>

#include "backend/kernel_rows.hpp"

namespace radonflow::compression {

class PoolKernel {
 public:
  /// `weights` sum to 1.
  PoolKernel(const Kernel& kernel, const MatrixView& points, const VectorView& weights);

  /// Running sums that start at `values`, for `add`.
  [[nodiscard]] Vector padded(const VectorView& values) const;

  /// sums_i += factor · k(x_i, x_row). Returns the first i with the least sum.
  Index add(Index row, double factor, Vector& sums) const;

  const Kernel kernel;
  Vector means;  ///< ∫k(x_i, y) dπ(y), where π is the weighted pool
  double total;  ///< their own mean

 private:
  std::optional<backend::KernelRows> rows_;
  Matrix values_;  // every one, where they take little more room than the points
};

}  // namespace radonflow::compression
