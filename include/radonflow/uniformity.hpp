// How evenly points fill the unit cube. The local discrepancy of a corner t is the weight of the
// points in the box from the origin to t, less its volume. Empty weights are equal ones.
#pragma once

#include "radonflow/arrays.hpp"

namespace radonflow {

struct Bounds {
  double lower, upper;
};

/// The largest absolute local discrepancy. This is NP-hard in the dimension: where the search
/// would take more than some seconds, it throws `std::invalid_argument` with the bounds so far.
double star_discrepancy(const MatrixView& x, const Vector& x_weights = {});

/// Guaranteed bounds on `star_discrepancy`, from a search whose work is proportional to `effort`.
/// They are equal if it finishes.
Bounds star_discrepancy_bounds(const MatrixView& x, const Vector& x_weights = {},
                               double effort = 1);

/// The root mean square of the local discrepancy, by Warnock's formula.
double l2_star_discrepancy(const MatrixView& x, const Vector& x_weights = {});

}  // namespace radonflow
