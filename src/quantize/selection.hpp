// The default choice of rows, which is also where the default `quantize` starts.
#pragma once

#include "quantize/draws.hpp"
#include "quantize/exchange.hpp"

namespace radonflow::compression {

/// Exchanges among the rows of `pool` that lower the squared energy distance to the pool plus the
/// marginal mismatch with all the draws. They make about `sweeps` attempts for each chosen row.
Exchanges balancing_exchanges(const Draws& draws, const Pool& pool, Index n, Index sweeps,
                              Random random);

/// Exchanges from a random start that lower the MMD to the pool.
Exchanges kernel_exchanges(const Draws& draws, const Pool& pool, const Kernel& kernel, Index n,
                           Random random);

/// The last stage of Compress++: halves the pool down to n rows, and then swaps.
Exchanges kernel_thinning_exchanges(const Draws& draws, const Pool& pool, const Kernel& kernel,
                                    Index n, Random random);

}  // namespace radonflow::compression
