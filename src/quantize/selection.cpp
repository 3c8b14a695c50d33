#include "quantize/selection.hpp"

#include <algorithm>

#include "quantize/kernel_mismatch.hpp"
#include "quantize/marginals.hpp"

namespace radonflow::compression {
namespace {

Mismatches kernel_term(const Draws& draws, const Pool& pool, const Kernel& kernel,
                       const IndexVector& line, Index n) {
  Mismatches terms;
  terms.push_back(std::make_unique<KernelMismatch>(
      kernel, draws.scaling.apply(draws.values, pool.rows), pool.weights, line, n));
  return terms;
}

Index attempts_for(Index sweeps, const Pool& pool, Index n) {
  return sweeps * (16 + std::min(n, pool.rows.size() - n));
}

}  // namespace

Exchanges balancing_exchanges(const Draws& draws, const Pool& pool, Index n, Index sweeps,
                              Random random) {
  const IndexVector line = random_line(pool.weights, n, pool.rows.size(), random.stream(0));
  Mismatches terms = kernel_term(draws, pool, DistanceKernel(), line, n);
  terms.push_back(
      std::make_unique<MarginalMismatch>(draws.values, draws.weights, pool.rows(line), n, 0.3));
  return {
      line,
      n,
      std::move(terms),
      {.attempts = attempts_for(sweeps, pool, n), .chosen = 32, .spare = 8192, .tolerance = 0.25},
      random.stream(1)};
}

Exchanges kernel_exchanges(const Draws& draws, const Pool& pool, const Kernel& kernel, Index n,
                           Random random) {
  const IndexVector line = random_line(pool.weights, n, pool.rows.size(), random.stream(0));
  return {line,
          n,
          kernel_term(draws, pool, kernel, line, n),
          {.attempts = attempts_for(12, pool, n),
           .chosen = 32,
           .spare = line.size(),
           .tolerance = 0.25},
          random.stream(1)};
}

Exchanges kernel_thinning_exchanges(const Draws& draws, const Pool& pool, const Kernel& kernel,
                                    Index n, Random random) {
  Index size = n;
  while (2 * size <= pool.rows.size()) size *= 2;
  IndexVector rows = pool.rows(systematic_places(pool.weights, size, random.uniform()));
  while (rows.size() > n) rows = draws.halved(kernel, rows, 512, random.stream(rows.size()));

  // These rows head the line. If weights made one of them repeat, a random row takes its place.
  Vector priorities = pool.weights;
  for (const Index row : rows) {
    priorities[std::lower_bound(pool.rows.begin(), pool.rows.end(), row) - pool.rows.begin()] =
        1e100;
  }
  const IndexVector line = random_line(priorities, n, pool.rows.size(), random.stream(0));
  return {line,
          n,
          kernel_term(draws, pool, kernel, line, n),
          {.attempts = attempts_for(2, pool, n), .chosen = 4, .spare = line.size(), .tolerance = 0},
          random.stream(1)};
}

}  // namespace radonflow::compression
