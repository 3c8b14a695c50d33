// Judges particles with no draws to compare them to. For the target, in each coordinate,
//
//     E s_j = 0   and   E s_j (x_j − mean_j) = −1.
//
// A collapsed set fails the second. Neither can see a missed mode or a wall.
#pragma once

#include "radonflow/solver.hpp"

namespace radonflow {

/// The squared error in those identities, averaged over the coordinates, in units where one
/// independent draw has error 1. The worse of the two.
double stein_error(const Particles& particles);

/// Why the particles are worse than as many independent draws, or empty if they are not.
std::string stein_objection(const Particles& particles);

}  // namespace radonflow
