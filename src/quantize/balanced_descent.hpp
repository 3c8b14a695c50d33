#pragma once

#include "quantize/draws.hpp"
#include "quantize/independent.hpp"

namespace radonflow::compression {

/// Whether n points of so many independent inputs have the freedom to integrate smooth functions.
constexpr bool aims_at_smooth_functions(Index n, Index dim) { return dim <= 32 && 3 * dim <= n; }

/// The default `quantize`. `grid` has the laws behind the draws, if they are independent ones.
std::unique_ptr<Solver> balanced_descent(const Draws& draws, const QuantizeOptions& options,
                                         const QuantileGrid* grid);

}  // namespace radonflow::compression
