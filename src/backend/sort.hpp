// Sorting of doubles in near-linear time, for the projections under every sliced method.
//
// Only an input too long for the cache is spread over threads, so call these from inside a parallel
// loop. Each thread keeps its scratch space for the next call. The input must
// not overlap the outputs. With a NaN in it the order is unspecified, but `order` is still a
// permutation.
#pragma once

#include "radonflow/arrays.hpp"

namespace radonflow::backend {

/// Writes `count` values to `sorted`, ascending.
void sort(const double* values, Index count, double* sorted);

/// The same, with sorted[k] = values[order[k]]. Equal values keep their order.
void sort(const double* values, Index count, double* sorted, Index* order);

/// Sorts the first `count` values of each row, several rows at once, and may overwrite the others.
/// Returns false, having done nothing, where sorting them one by one is faster, or where the number
/// of rows or their full length is not a multiple of 8.
bool try_sort_rows(MatrixSpan rows, Index count);

}  // namespace radonflow::backend
