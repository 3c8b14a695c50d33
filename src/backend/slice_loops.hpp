#pragma once

#include <cstddef>

#include "radonflow/plane_rotation.hpp"

namespace radonflow::backend {

/// Equal cells that start at `origin`. A position's place is (position − origin) · per_unit.
///
/// Tables have count + 2 slots. The first and last are for the places before and after the cells.
/// In a cell t is the place within it, and outside it is measured from the nearest end.
struct SliceGrid {
  double origin, per_unit;
  std::ptrdiff_t count;
};

/// Σ of 1, t, t², t³, t⁴, a, at and at² over one slot, for the values a.
struct alignas(64) CellSums {
  double powers[5];
  double weighted[3];
};

/// c₀ + c₁t + c₂t² on one slot.
struct alignas(64) Piece {
  double coefficients[3];
};

/// The sums of x − shift and of its square, and the range of x.
struct SpreadSums {
  double offsets, squares, lowest, highest;
};

/// An orthonormal frame, as the plane rotations that turn the axes into it.
struct Frame {
  const PlaneRotation* rotations;
  std::ptrdiff_t count, dim;
};

struct SliceLoops {
  using Index = std::ptrdiff_t;

  /// From `count` rows of points to one row of projections for each direction, and back. `tile` has
  /// a row for each direction too, with room for `count` rounded up to 16.
  struct Tile {
    double* data;
    Index stride;
  };
  void (*project)(Frame frame, const double* points, Index points_stride, Index count,
                  double* projections, Index projections_stride, Tile tile);
  void (*lift)(Frame frame, const double* projections, Index projections_stride, Index count,
               double* points, Index points_stride, Tile tile);

  SpreadSums (*spread)(const double* values, Index count, double shift);

  /// Fills the start of `sums`. It works in `copies` of each slot, a power of two, so that
  /// neighbours in one cell need not wait for each other.
  void (*sum_cells)(SliceGrid cells, const double* positions, const double* values, Index count,
                    CellSums* sums, int copies);

  void (*evaluate)(SliceGrid cells, const Piece* pieces, const double* positions, Index count,
                   double* values);

  /// output[i] += Σ_k stencil[k] · input[i + k], for i below `count`, a multiple of 32.
  void (*add_correlation)(const double* stencil, Index taps, const double* input, Index count,
                          double* output);
};

}  // namespace radonflow::backend
