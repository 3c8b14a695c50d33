// The ways to choose rows by exchanges. Each gives places in the pool, the fixed rows' first.
#pragma once

#include "balancing/exchange.hpp"
#include "quantize/coordinates.hpp"
#include "quantize/pool_kernel.hpp"

namespace radonflow::compression {

using balancing::Exchanges;

/// The request's rows, to choose from a pool of its draws.
struct Selection {
  /// `points` are the pool's rows as the kernel sees them.
  Selection(const Draws& draws, const Shortlist& pool, const Kernel& kernel,
            const MatrixView& points, Random random);

  /// Exchanges that lower the squared MMD to the pool, plus the mismatches of the marginals, the
  /// counts, the products of pairs and the rows' sizes. They are fewer if the choice `only_starts`
  /// a descent.
  [[nodiscard]] Exchanges balanced(const Coordinates& coordinates, bool only_starts) const;

  /// Exchanges from a random start that lower the MMD to the pool.
  [[nodiscard]] Exchanges by_kernel() const;

  /// The last stage of Compress++: halves the pool down to n rows, and then swaps.
  [[nodiscard]] Exchanges by_kernel_thinning();

  const Draws& draws;
  const Shortlist& pool;
  std::shared_ptr<const PoolKernel> kernel;
  Random random;
};

}  // namespace radonflow::compression
