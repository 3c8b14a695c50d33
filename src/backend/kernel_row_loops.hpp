// Inner loops of the methods that choose one row at a time.
#pragma once

#include <cstddef>

#include "backend/profiles.hpp"

namespace radonflow::backend {

struct KernelRowLoops {
  using Index = std::ptrdiff_t;

  /// Whole blocks of points in the layout of the pair loops, and one other point.
  struct Row {
    const double *x, *x_scores;  ///< without scores, the kernel is the plain one
    Index blocks, dim;
    const double *y, *y_score;
  };

  /// sums[i] += factor · k(x_i, y). Returns the least sum.
  double (*add_row)(const Profile& profile, const Row& row, double factor, double* sums);

  /// Writes an even number of signs, half of them +1, that make σᵀ·gram·σ small.
  void (*balance_signs)(const double* gram, Index size, double* signs);
};

}  // namespace radonflow::backend
