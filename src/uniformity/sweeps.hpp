// The exact star discrepancy in one and two dimensions, by sweeping the side of a box along the
// points. A sweep that stops among tied points only understates it.
#pragma once

#include "radonflow/arrays.hpp"

namespace radonflow::uniformity {

/// Empty `weights` are equal, and others sum to 1.
double star_on_line(const MatrixView& x, const Vector& weights);

/// Takes about n^1.5 steps.
double star_in_plane(const MatrixView& x, const Vector& weights);

}  // namespace radonflow::uniformity
