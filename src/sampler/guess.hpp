// Chains from one guess. Its size hints at each coordinate's units, and the scores nearby correct
// that: (var x / var score)^¼ is a Gaussian's standard deviation, however widely x is scattered.
#pragma once

#include "radonflow/solver.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

/// Scatters `copies` of one point about as widely as the target is there.
Particles scattered(const Target& target, const Particles& copies, Random random);

}  // namespace radonflow
