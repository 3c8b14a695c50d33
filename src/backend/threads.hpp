// The one place that knows of threads. Results must not depend on which thread ran a task: cut
// work into blocks whose size ignores the thread count, and add partial sums in block order.
#pragma once

#include <algorithm>
#include <numeric>

#include "radonflow/arrays.hpp"

namespace radonflow::backend {

/// Throws if the user has asked to stop. `parallel_for` calls it; long serial loops must too.
void check_interrupt();

void run_tasks(Index count, double nanoseconds_each, void (*call)(const void*, Index),
               const void* body);

/// Calls body(0), ..., body(count − 1), on several threads if a rough estimate of one call's time
/// says that it pays. Nested loops run serially. If calls throw, the lowest one's exception is
/// rethrown.
template <class Body>
void parallel_for(Index count, double nanoseconds_each, const Body& body) {
  const auto call = [](const void* erased, Index task) {
    (*static_cast<const Body*>(erased))(task);
  };
  run_tasks(count, nanoseconds_each, call, &body);
}

constexpr Index block_count(Index count, Index block) { return (count + block - 1) / block; }

/// Calls body(first, size) for consecutive blocks of at most `block` of `count` items.
template <class Body>
void parallel_blocks(Index count, Index block, double nanoseconds_per_item, const Body& body) {
  parallel_for(block_count(count, block), nanoseconds_per_item * std::min(block, count),
               [&](Index task) { body(task * block, std::min(block, count - task * block)); });
}

/// Σ body(first, size) over at most 64 runs of at least `least_block` items, added in order.
template <class Body>
double parallel_sum(Index count, Index least_block, double nanoseconds_per_item, const Body& body) {
  constexpr Index most_parts = 64;
  const Index block = std::max(least_block, block_count(count, most_parts));
  double parts[most_parts];
  parallel_blocks(count, block, nanoseconds_per_item,
                  [&](Index first, Index size) { parts[first / block] = body(first, size); });
  return std::accumulate(parts, parts + block_count(count, block), 0.0);
}

/// Calls body(row) for each row, in blocks long enough to hide the cost of handing them out.
template <class Body>
void parallel_rows(Index count, double nanoseconds_per_row, const Body& body) {
  const Index block = 1 + static_cast<Index>(2000 / nanoseconds_per_row);
  parallel_blocks(count, block, nanoseconds_per_row, [&](Index first, Index size) {
    for (Index row = first; row < first + size; ++row) body(row);
  });
}

}  // namespace radonflow::backend
