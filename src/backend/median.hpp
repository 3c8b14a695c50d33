#pragma once

#include <utility>

#include "radonflow/arrays.hpp"

namespace radonflow::backend {

/// The lower and the upper median of the squared distances between two or more finite rows.
std::pair<double, double> middle_squared_distances(const MatrixView& points);

}  // namespace radonflow::backend
