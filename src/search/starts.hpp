#pragma once

#include "radonflow/particles.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

/// `count` starting points of non-zero density, from `init` if it has rows.
Particles find_starts(const Target& target, const Matrix& init, Index count, Random random);

}  // namespace radonflow
