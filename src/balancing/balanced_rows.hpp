// A quick choice of rows whose marginals match a sample's.
#pragma once

#include "radonflow/arrays.hpp"
#include "radonflow/random.hpp"

namespace radonflow {

/// n distinct rows, ascending, that match the mean, variance and distribution function of each
/// column, and of a few mixtures of the columns. Empty `weights` are equal. Rows with negative
/// ones, as control variates give, count in what is matched but are never chosen. Columns that are
/// constant or not finite are ignored. Time and memory are linear in the size of `columns`.
/// If the rows are also given `whitened`, their sizes and products are matched too.
IndexVector balanced_rows(const MatrixView& columns, const VectorView& weights, Index n,
                          Random random, const MatrixView& whitened = Matrix());

}  // namespace radonflow
