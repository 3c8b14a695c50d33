// Weighted draws as the methods see them, and their reduction to a pool that is small enough for
// work over all pairs.
//
// The reduction is Compress (Shetty, Dwivedi and Mackey, 2022): it halves blocks of consecutive
// rows, level by level, and the blocks grow as the rows get fewer. Each halving is kernel thinning
// (Dwivedi and Mackey, 2021), a self-balancing walk and a sweep of swaps, after which a coin picks
// the half to keep, so that the blocks' errors have mean zero and average out.
#pragma once

#include "quantize/request.hpp"
#include "quantize/scaling.hpp"

namespace radonflow::compression {

/// Distinct rows of some draws, ascending, with weights that sum to 1. Only a fixed row's may be 0.
struct Shortlist {
  IndexVector rows;
  Vector weights;
  IndexVector fixed{};  ///< the places of the request's fixed rows

  [[nodiscard]] Index place_of(Index row) const;
};

struct Draws : Request {
  const MatrixView& values;
  Scaling scaling;
  IndexVector categories{};  ///< the columns that hold codes

  /// Every row that is fixed or of positive weight.
  [[nodiscard]] Shortlist all() const;

  /// The same, or evenly spaced rows if far fewer are plenty for n points. Those may repeat.
  [[nodiscard]] Shortlist plenty() const;

  /// A pool of about `least` to twice as many rows with a small MMD to the draws, or all of them if
  /// they are no more. Takes time linear in the draws.
  [[nodiscard]] Shortlist compressed(const Kernel& kernel, Index least, Random random) const;

  /// Half of an even number of rows, chosen within consecutive runs of `block`.
  [[nodiscard]] IndexVector halved(const Kernel& kernel, const IndexVector& rows, Index block,
                                   Random random) const;

  /// The median distance between scaled draws.
  [[nodiscard]] double typical_length() const;

  /// `kernel` with a bandwidth. Unless given it is the typical length or, where that is less, about
  /// four gaps between n points, so that the kernel sees all the detail that they can show.
  [[nodiscard]] Kernel fitted(const Kernel& kernel) const;
};

/// The size of pool from which n points lose next to nothing.
Index pool_size_for(Index n);

/// `count` places among `weights`, ascending, each about as often as its share of them.
IndexVector systematic_places(const VectorView& weights, Index count, double offset = 0.5);

}  // namespace radonflow::compression
