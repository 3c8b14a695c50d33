// Finds a direction in which the density never falls, so that the target is improper.
//
// Chains run away along it while their scores stay the same. So sd(x) · sd(score), which is near 1
// for most coordinates, grows without bound on a ridge, and is 0 for an unused parameter. Among
// such suspects the direction is one in which the score does not change. That alone proves nothing,
// so the density is then followed along it to a great distance.
#pragma once

#include "estimates/finding.hpp"
#include "radonflow/solver.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

/// It takes no gradients unless the chains give cause.
Finding find_flat_direction(const Target& target, const Particles& chains, Random random);

}  // namespace radonflow
