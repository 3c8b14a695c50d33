// Judges particles with no draws to compare them to. For the target, in each coordinate,
//
//     E s_j = 0   and   E s_j (x_j − mean_j) = −1.
//
// A collapsed set fails the second. Neither can see a missed mode or a wall.
#pragma once

#include "radonflow/flow.hpp"

namespace radonflow {

/// The squared error in those identities, averaged over the coordinates, in units where one
/// independent draw has error 1. The worse of the two.
double stein_error(const Particles& particles);

/// How many times the mean squared error of independent draws a flow may show. A random flow's own
/// error is near 1, and scatters as χ²_d / d does.
double allowed_error(const Flow& flow, Index dim);

/// Why the particles are worse than as many independent draws, or empty if they are not.
std::string stein_objection(const Particles& particles, const Flow& flow);

}  // namespace radonflow
