// Chooses a region's next map: the simplest that draws which it was not fitted to support.
#pragma once

#include "adaptation/region.hpp"

namespace radonflow {

/// Draws in the target's coordinates, from different chains.
struct SplitDraws {
  Particles training, held_out;
  bool are_drifting = false;  ///< If so the map must extrapolate far, and is kept simple.
  /// Draws from the tails of the scales, beyond their share. Only a triangular map learns from
  /// them.
  Particles tail_training{}, tail_held_out{};
};

struct Progress {
  double misfit_ratio;  ///< of the new map to the old
  bool opens_a_tail;    ///< whether the new map reaches, or may yet, where the old one kept the
                        ///< chains from
  bool misfits_a_tail;  ///< whether it still fits some tail too poorly for chains to enter
};

/// Refits `region.affine`, and replaces `region.map` if another is clearly better. A nonlinear one
/// is tried only if it could save enough of the `excess` gradients that the region would cost over
/// a Gaussian.
Progress refit(Region& region, const SplitDraws& draws, double excess, const Target& target,
               const Budget& budget, Random random);

/// The standard deviation along the widest direction, or 1 if that is more.
double widest_spread(const SplitDraws& draws, const Map& map);

}  // namespace radonflow
