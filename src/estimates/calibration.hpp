// Sharpens a pool with the scores that it already has. Stein's identity E[φ·s + div φ] = 0 gives
// control variates g whose means are known, and regressing on them amounts to reweighting the draws
// (Oates, Girolami and Chopin, 2017). The regression for each half of the chains is fitted on the
// other half, which keeps the estimates unbiased.
#pragma once

#include <optional>

#include "estimates/reference.hpp"

namespace radonflow {

/// One column of weights for each group. Each sums to 1, and gives an estimate whose error is
/// independent of the others'. Their mean is the pool's weights, and some are negative. The draws
/// are whitened, and `directions` has a unit row for each marginal, or none where those lie along
/// the axes. There are none if the draws are too few, or break the identity, as they do where a
/// density jumps.
std::optional<Matrix> calibrated_weights(const MatrixView& points, const MatrixView& scores,
                                         const Matrix& directions);

}  // namespace radonflow
