// A head start for a flow that has no warm-up: shifts and stretches the particles as one body.
// Under an affine map A, KL(ρ‖π) falls by exactly the rise in E log π + log det A, so each move
// can be checked. For a Gaussian the first is exact.
#pragma once

#include "radonflow/solver.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

Particles affine_fit(const Target& target, Particles particles);

}  // namespace radonflow
