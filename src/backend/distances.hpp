#pragma once

#include "backend/dispatch.hpp"
#include "backend/packed.hpp"

namespace radonflow::backend {

/// Tiles of squared distances between two sets, which must outlive it.
///
/// Differences of coordinates are exact for close points wherever they lie. With many columns the
/// expansion |x|² + |y|² − 2x·y about a centre is faster, and serves each tile in which it would
/// lose no more than five bits.
class SquaredDistances {
 public:
  /// Distances need only be accurate beside `slack`, a squared distance. One may then be negative.
  SquaredDistances(const PackedRows& x, const PackedRows& y, double slack = 0);

  /// For block a of x and block b of y.
  void fill(Index a, Index b, PairLoops::Tile& r2) const;

 private:
  [[nodiscard]] bool fill_by_expansion(Index a, Index b, PairLoops::Tile& r2) const;
  void expand(const PackedRows& points, const Vector& centre, Index b, PackedRows& expanded) const;

  const PairLoops& loops_ = vectorised<PairLoops>();
  const PackedRows &x_, &y_;
  double slack_;
  PackedRows x_expanded_, y_expanded_;  // the second only if y is not x
};

}  // namespace radonflow::backend
