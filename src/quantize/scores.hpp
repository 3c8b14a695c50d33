// What a target's scores add to a compression of its draws.
#pragma once

#include "radonflow/target.hpp"

namespace radonflow::compression {

/// The score at each draw. A row of zero density gets a zero score, and its weight is set to zero.
Matrix scores_of_draws(const Target& target, const MatrixView& draws, Vector& weights);

/// The weights nearest `weights`, in relative entropy, under which each coordinate meets Stein's
/// identities E s = 0 and E s·(x − mean) = −1. They are an exponential tilt. For a Gaussian they
/// make the means and variances exact, and they discount rows from a chain's way to the bulk.
Vector stein_weights(const MatrixView& draws, const MatrixView& scores, const Vector& weights);

}  // namespace radonflow::compression
