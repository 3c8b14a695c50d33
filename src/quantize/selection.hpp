// The ways to choose rows by exchanges.
#pragma once

#include "balancing/exchange.hpp"
#include "quantize/draws.hpp"
#include "quantize/pool_kernel.hpp"

namespace radonflow::compression {

using balancing::Exchanges;

/// n rows to choose from a pool of some draws.
struct Selection {
  Selection(const Draws& draws, const Pool& pool, const Kernel& kernel, Index n, Random random);

  /// Exchanges that lower the squared MMD to the pool plus the marginal mismatch with all the
  /// draws. They make about `sweeps` attempts for each chosen row.
  [[nodiscard]] Exchanges with_marginals(Index sweeps) const;

  /// Exchanges from a random start that lower the MMD to the pool.
  [[nodiscard]] Exchanges by_kernel() const;

  /// The last stage of Compress++: halves the pool down to n rows, and then swaps.
  [[nodiscard]] Exchanges by_kernel_thinning();

  const Draws& draws;
  const Pool& pool;
  std::shared_ptr<const PoolKernel> kernel;
  Index n;
  Random random;
};

}  // namespace radonflow::compression
