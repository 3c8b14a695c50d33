// How fast chains forget where they were, from a short stretch of their draws. It looks at each
// coordinate, at its distance from the centre, and at the log density.
#pragma once

#include "radonflow/particles.hpp"

namespace radonflow {

/// Times are in draws, and are 1 for independent ones. None can exceed half the stretch.
struct Mixing {
  double slowest_time = 1;  ///< less what chance adds to the largest of many
  double typical_time = 1;
  bool drifting = false;  ///< whether the later half differs from the earlier
};

/// Row t · chains + c of `draws` is chain c's t-th draw.
Mixing mixing_of(const Particles& draws, Index chains);

}  // namespace radonflow
