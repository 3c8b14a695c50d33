// Deville and Tillé's pivotal method, between neighbours. Two points with the fractions a and b
// duel: one ends at 0 or 1, the other carries the rest on, and both keep their expectations.
#pragma once

#include "radonflow/arrays.hpp"
#include "radonflow/random.hpp"

namespace radonflow::balancing {

/// How often each point is drawn: `expected` rounded up or down, with exactly that mean. The total
/// in each cell of a k-d tree, and so of all, is within one of its expectation.
IndexVector lottery(const MatrixView& points, const VectorView& expected, Random random);

}  // namespace radonflow::balancing
