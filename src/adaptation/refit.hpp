// Chooses a region's next map: the simplest that draws which it was not fitted to support.
#pragma once

#include "adaptation/region.hpp"

namespace radonflow {

/// Draws in the target's coordinates, from different chains.
struct SplitDraws {
  Particles training, held_out;
  bool are_drifting = false;  ///< If so the map must extrapolate far, and is kept simple.
};

/// Refits `region.affine`, and replaces `region.map` if another is clearly better. A nonlinear one
/// is tried only if it could save enough of the `excess` gradients that the region would cost over
/// a Gaussian. Returns the ratio of the new map's misfit to the old one's.
double refit(Region& region, SplitDraws draws, double excess, const Target& target,
             const Budget& budget, Random random);

/// The standard deviation along the widest direction, or 1 if that is more.
double widest_spread(const SplitDraws& draws, const Map& map);

}  // namespace radonflow
