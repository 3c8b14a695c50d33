// The one place that knows of threads. Results must not depend on which thread ran a task: cut
// work into blocks whose size ignores the thread count, and add partial sums in block order.
#pragma once

#include <algorithm>
#include <atomic>
#include <limits>
#include <numeric>

#include "radonflow/arrays.hpp"
#include "radonflow/execution.hpp"

namespace radonflow::backend {

/// Throws if the user has asked to stop. `parallel_for` calls it; long serial loops must too.
void check_interrupt();

/// What one loop in the source did when it last ran on this thread.
struct Timing {
  Index count = 0;
  double nanoseconds_each = std::numeric_limits<double>::infinity();
};

/// Calls call(body, first, end) for runs of tasks that together cover all `count`.
void run_tasks(Index count, Timing& timing, void (*call)(const void*, Index, Index),
               const void* body);

template <class Body>
void run_tasks(Index count, Timing& timing, const Body& body) {
  const auto call = [](const void* erased, Index first, Index end) {
    for (Index task = first; task < end; ++task) (*static_cast<const Body*>(erased))(task);
  };
  run_tasks(count, timing, call, &body);
}

/// Calls body(0), ..., body(count − 1), on several threads if the time that they take says that it
/// pays. A call may take nanoseconds or minutes. Nested loops run serially. If calls throw, the
/// lowest one's exception is rethrown.
template <class Body>
void parallel_for(Index count, const Body& body) {
  thread_local Timing timing;
  run_tasks(count, timing, body);
}

constexpr Index block_count(Index count, Index block) { return (count + block - 1) / block; }

/// Calls body(first, size) for consecutive blocks of at most `block` of `count` items.
template <class Body>
void parallel_blocks(Index count, Index block, const Body& body) {
  parallel_for(block_count(count, block),
               [&](Index task) { body(task * block, std::min(block, count - task * block)); });
}

/// Σ body(first, size) over at most 64 runs of at least `least_block` items, added in order.
template <class Body>
double parallel_sum(Index count, Index least_block, const Body& body) {
  constexpr Index most_parts = 64;
  const Index block = std::max(least_block, block_count(count, most_parts));
  double parts[most_parts];
  parallel_blocks(count, block,
                  [&](Index first, Index size) { parts[first / block] = body(first, size); });
  return std::accumulate(parts, parts + block_count(count, block), 0.0);
}

/// `parallel_blocks` for long work with large buffers: each thread calls make_body() once, and then
/// body(first, size) for each block that it takes.
template <class MakeBody>
void parallel_workers(Index count, Index block, const MakeBody& make_body) {
  std::atomic<Index> next = 0;
  Timing unknown;
  run_tasks(std::min<Index>(thread_count(), block_count(count, block)), unknown, [&](Index) {
    if (next >= count) return;
    try {
      auto body = make_body();
      for (Index first = next.fetch_add(block); first < count; first = next.fetch_add(block)) {
        check_interrupt();
        body(first, std::min(block, count - first));
      }
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace radonflow::backend
