#pragma once

#include <atomic>

#include "backend/threads.hpp"
#include "radonflow/execution.hpp"

namespace radonflow::backend {

/// `parallel_blocks` for a body with large buffers: each thread calls make_body() once, and then
/// body(first, size) for each block that it takes.
template <class MakeBody>
void parallel_workers(Index count, Index block, double nanoseconds_per_item,
                      const MakeBody& make_body) {
  const Index workers = std::min<Index>(thread_count(), block_count(count, block));
  std::atomic<Index> next = 0;
  parallel_for(workers, nanoseconds_per_item * count / workers, [&](Index) {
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
