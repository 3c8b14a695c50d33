// One point's kernel values against many, added to running sums. Greedy methods spend their time
// here, where a tile of the pair sums would be mostly empty.
#pragma once

#include "backend/owned_profile.hpp"
#include "backend/packed.hpp"

namespace radonflow::backend {

class KernelRows {
 public:
  /// With scores, the kernel is the Stein kernel.
  KernelRows(const Kernel& kernel, PackedRows points, PackedRows scores = {})
      : profile_(kernel), points_(std::move(points)), scores_(std::move(scores)) {}

  /// Running sums that start at `values`. They are padded to whole blocks with +∞.
  [[nodiscard]] Vector padded(const VectorView& values) const;

  /// sums_i += factor · k(x_i, point). Returns the first i with the least sum.
  Index add(const VectorView& point, const VectorView& score, double factor, Vector& sums) const;

  /// The same for the point x_row.
  Index add(Index row, double factor, Vector& sums) const;

 private:
  OwnedProfile profile_;
  PackedRows points_, scores_;
};

}  // namespace radonflow::backend
