// The summary of a table of draws.
#pragma once

#include "radonflow/arrays.hpp"

namespace radonflow {

/// A row for each column of `values`: its mean, its standard deviation, and its quantile at each of
/// `levels`. Each point stands at the middle of its share of the probability, and quantiles between
/// points are interpolated. Empty `weights` are equal.
Matrix summary(const MatrixView& values, const VectorView& levels,
               const VectorView& weights = Vector());

}  // namespace radonflow
