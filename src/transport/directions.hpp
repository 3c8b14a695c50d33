#pragma once

#include "radonflow/random.hpp"

namespace radonflow::transport {

/// The rows of `given` at unit length or, if it has no columns, `count` uniform random directions.
/// On a line there is only one.
Matrix unit_directions(const MatrixView& given, Index count, Index dim, Seed seed);

}  // namespace radonflow::transport
