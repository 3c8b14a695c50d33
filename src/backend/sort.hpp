// Sorting of doubles in near-linear time, for the projections under every sliced method.
//
// Both functions run on the calling thread, so call them from inside a parallel loop. Each thread
// keeps its scratch space, and allocates only for a longer input than it has seen. The input must
// not overlap the outputs. With a NaN in it the order is unspecified, but `order` is still a
// permutation.
#pragma once

#include "radonflow/arrays.hpp"

namespace radonflow::backend {

/// Writes `count` values to `sorted`, ascending.
void sort(const double* values, Index count, double* sorted);

/// The same, with sorted[k] = values[order[k]]. Equal values keep their order.
void sort(const double* values, Index count, double* sorted, Index* order);

}  // namespace radonflow::backend
