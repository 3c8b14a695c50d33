// Quick first bounds on the star discrepancy. `work` counts coordinates looked at.
#pragma once

#include "radonflow/uniformity.hpp"

namespace radonflow::uniformity {

/// A lower bound from local search.
double climbed_bound(const MatrixView& x, const Vector& weights, double work);

/// Bounds from the corners of a regular lattice. They are close for many points in few dimensions.
Bounds lattice_bounds(const MatrixView& x, const Vector& weights, double work);

}  // namespace radonflow::uniformity
