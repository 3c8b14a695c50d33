// Deville and Tillé's pivotal method, between neighbours. Two points with the fractions a and b
// duel: one ends at 0 or 1, the other carries the rest on, and both keep their expectations.
#pragma once

#include "radonflow/arrays.hpp"
#include "radonflow/random.hpp"

namespace radonflow::balancing {

/// How often each point is drawn: `expected` rounded up or down, with exactly that mean. The total
/// in each cell of a k-d tree, and so of all, is within one of its expectation.
IndexVector lottery(const MatrixView& points, const VectorView& expected, Random random);

/// Exchanges would stop at the same quantile for every seed, with nothing ever beyond it. So chance
/// settles the outermost of n rows, and the exchanges make up for its luck. These are the rows of
/// greatest `reach`, as far as the `expected` counts of a few.
IndexVector outermost_rows(const Vector& reach, const Vector& expected, Index n);

}  // namespace radonflow::balancing
