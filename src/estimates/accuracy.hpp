// How far returned points may be from the truth. Their mean's error is its gap to the mean of the
// draws behind them, plus the draws' own error, which independent groups of chains measure.
#pragma once

#include "estimates/reference.hpp"

namespace radonflow {

/// The nested R-hat of each column (Margossian et al., 2024), with the groups as superchains. It is
/// the larger of those for the value and for its distance from the mean.
Vector nested_r_hat(const MatrixView& columns);

/// The rows mcse_mean and mcse_sd of weighted `values`, which have the reference's columns.
Matrix monte_carlo_errors(const Reference& reference, const MatrixView& values,
                          const VectorView& weights);

}  // namespace radonflow
