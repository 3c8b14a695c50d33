// Directions, one in each row.
#pragma once

#include "radonflow/random.hpp"
#include "radonflow/targets.hpp"

namespace radonflow::transport {

/// Checks a user's directions, and scales them to unit length.
Matrix unit_directions(const MatrixView& given, Index dim);

/// Independent and uniform. On a line there is only one.
Matrix random_directions(Index count, Index dim, Seed seed);

/// The standard deviation of a Gaussian along each direction.
Vector projected_sds(const targets::Gaussian& gaussian, const MatrixView& directions);

}  // namespace radonflow::transport
