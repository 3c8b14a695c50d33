#pragma once

#include <cstddef>

#include "radonflow/plane_rotation.hpp"

namespace radonflow::backend {

struct MeanAndVariance {
  double mean, variance;
};

/// Equal cells that start at `origin`. A position's place is (position − origin) · per_unit.
struct Cells {
  double origin, per_unit;
  std::ptrdiff_t count;
};

/// Σ of 1, t, t², t³, t⁴, a, at and at² over one cell, where t is the place within it.
struct alignas(64) CellSums {
  double powers[5];
  double weighted[3];
};

/// An orthonormal frame, as the plane rotations that turn the axes into it.
struct Frame {
  const PlaneRotation* rotations;
  std::ptrdiff_t count, dim;
};

struct SliceLoops {
  using Index = std::ptrdiff_t;

  /// `project` and `lift` need this many doubles of scratch space for each dimension.
  static constexpr Index tile_width = 16;
  static constexpr Index most_cells = 64;

  /// From `count` rows of points to one row of projections for each direction, and back.
  void (*project)(Frame frame, const double* points, Index points_stride, Index count,
                  double* projections, Index projections_stride, double* scratch);
  void (*lift)(Frame frame, const double* projections, Index projections_stride, Index count,
               double* points, Index points_stride, double* scratch);

  MeanAndVariance (*moments)(const double* values, Index count);

  /// Fills cells.count + 2 sums. The first and last are for the places before and after the cells,
  /// where t is measured from the nearest end.
  void (*sum_cells)(Cells cells, const double* positions, const double* values, Index count,
                    CellSums* sums);

  /// c₀ + c₁ x + Σ_k c_{k+2} max(0, x − k)² at each place x, over the knots k = 0 … cells.count.
  void (*evaluate_spline)(Cells cells, const double* coefficients, const double* positions,
                          Index count, double* values);

  /// output[i] += Σ_k stencil[k] · input[i + k], for i below `count`, a multiple of 32.
  void (*add_correlation)(const double* stencil, Index taps, const double* input, Index count,
                          double* output);
};

}  // namespace radonflow::backend
