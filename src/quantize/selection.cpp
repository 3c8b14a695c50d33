#include "quantize/selection.hpp"

#include <algorithm>
#include <limits>

#include "balancing/marginals.hpp"
#include "quantize/kernel_mismatch.hpp"

namespace radonflow::compression {
namespace {

using namespace balancing;

/// Exchanges on a random line that follows `priorities`, with `effort.attempts` for each row.
Exchanges exchanges(const Selection& task, const Vector& priorities, Exchanges::Effort effort,
                    double marginal_weight = 0) {
  const Index n = task.n, size = task.pool.rows.size();
  const IndexVector line = random_line(priorities, n, size, task.random.stream(0));
  Mismatches terms;
  terms.push_back(std::make_unique<KernelMismatch>(task.kernel, line, n));
  if (marginal_weight > 0) {
    terms.push_back(std::make_unique<MarginalMismatch>(task.draws.values, task.draws.weights,
                                                       task.pool.rows(line), n, marginal_weight));
  }
  effort.attempts *= 16 + std::min(n, size - n);
  return {line, n, std::move(terms), effort, task.random.stream(1)};
}

constexpr Index every_place = std::numeric_limits<Index>::max();

}  // namespace

Selection::Selection(const Draws& draws, const Pool& pool, const Kernel& kernel, Index n,
                     Random random)
    : draws(draws),
      pool(pool),
      kernel(std::make_shared<PoolKernel>(kernel, draws.scaling.apply(draws.values, pool.rows),
                                          pool.weights)),
      n(n),
      random(random) {}

Exchanges Selection::with_marginals(Index sweeps) const {
  return exchanges(*this, pool.weights,
                   {.attempts = sweeps, .chosen = 32, .spare = 8192, .tolerance = 0.25}, 0.3);
}

Exchanges Selection::by_kernel() const {
  return exchanges(*this, pool.weights,
                   {.attempts = 12, .chosen = 32, .spare = every_place, .tolerance = 0.25});
}

Exchanges Selection::by_kernel_thinning() {
  Index size = n;
  while (2 * size <= pool.rows.size()) size *= 2;
  IndexVector rows = pool.rows(systematic_places(pool.weights, size, random.uniform()));
  while (rows.size() > n) {
    rows = draws.halved(kernel->kernel, rows, 512, random.stream(rows.size()));
  }

  // These rows head the line. If weights made one of them repeat, a random row takes its place.
  Vector priorities = pool.weights;
  for (const Index row : rows) {
    priorities[std::lower_bound(pool.rows.begin(), pool.rows.end(), row) - pool.rows.begin()] =
        1e100;
  }
  return exchanges(*this, priorities,
                   {.attempts = 2, .chosen = 4, .spare = every_place, .tolerance = 0});
}

}  // namespace radonflow::compression
