// Directions, one in each row.
#pragma once

#include "radonflow/random.hpp"

namespace radonflow::transport {

/// Checks a user's directions, and scales them to unit length.
Matrix unit_directions(const MatrixView& given, Index dim);

/// Independent and uniform. On a line there is only one.
Matrix random_directions(Index count, Index dim, Seed seed);

/// The `given` ones or, if there are none, random ones.
inline Matrix unit_directions(const MatrixView& given, Index count, Index dim, Seed seed) {
  return given.size() > 0 ? unit_directions(given, dim) : random_directions(count, dim, seed);
}

}  // namespace radonflow::transport
