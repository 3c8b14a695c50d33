#include "backend/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <thread>
#include <unsupported/Eigen/CXX11/ThreadPool>
#include <utility>

#include "core/checks.hpp"
#include "radonflow/execution.hpp"

namespace radonflow {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double least_parallel_nanoseconds = 8000;
// Waking a thread takes longer than many loops do, so a thread polls this long before it sleeps.
constexpr std::chrono::microseconds polling_time{200};

thread_local int thread_limit = 0;
thread_local InterruptCheck interrupt_check = nullptr;
thread_local bool inside_loop = false;

int available_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

template <class Condition>
bool poll_until(const Condition& condition) {
  const auto deadline = Clock::now() + polling_time;
  while (!condition()) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

/// A loop whose tasks any thread may claim.
struct Loop {
  Index count;
  void (*call)(const void*, Index);
  const void* body;
  std::atomic<int> free_seats;
  std::atomic<Index> next = 0;
  std::mutex failure_mutex{};
  Index failed_task = count;
  std::exception_ptr failure{};

  void work() {
    inside_loop = true;
    for (Index task = next++; task < count; task = next++) {
      try {
        backend::check_interrupt();
        call(body, task);
      } catch (...) {
        next = count;
        const std::lock_guard lock(failure_mutex);
        if (task < failed_task) {
          failed_task = task;
          failure = std::current_exception();
        }
      }
    }
    inside_loop = false;
  }
};

/// Helper threads that join one loop at a time. The caller works too, and never waits for a helper
/// that has not started.
class Team {
 public:
  /// Returns false, having done nothing, if the team is busy with another caller's loop.
  bool try_run(Loop& loop) {
    const std::unique_lock lock(busy_, std::try_to_lock);
    if (!lock) return false;
    const int helpers = loop.free_seats;
    if (!pool_ || pool_->NumThreads() < helpers) {
      pool_ = std::make_unique<Eigen::ThreadPool>(helpers, /*allow_spinning=*/false);
    }
    loop_ = &loop;
    ++loops_started_;
    while (awake_ < helpers) {
      ++awake_;
      pool_->Schedule([this] { help(); });
    }
    loop.work();
    loop_ = nullptr;
    if (!poll_until([&] { return inside_ == 0; })) {
      for (int inside = inside_; inside != 0; inside = inside_) inside_.wait(inside);
    }
    return true;
  }

 private:
  void help() {
    std::uint64_t seen = 0;
    const auto has_new_loop = [&] { return loops_started_ != seen; };
    // On a busy machine this thread may share a core with the caller, and must not hold it up.
    const auto has_new_loop_soon = [&] {
      std::this_thread::yield();
      return has_new_loop();
    };
    do {
      while (poll_until(has_new_loop_soon)) {
        seen = loops_started_;
        ++inside_;
        if (Loop* loop = loop_; loop != nullptr && loop->free_seats-- > 0) loop->work();
        if (--inside_ == 0) inside_.notify_one();
      }
      --awake_;
      // A loop that began just now counted this thread as awake.
    } while (has_new_loop() && ++awake_ > 0);
  }

  std::mutex busy_;
  std::atomic<Loop*> loop_ = nullptr;
  std::atomic<std::uint64_t> loops_started_ = 0;
  std::atomic<int> awake_ = 0, inside_ = 0;
  std::unique_ptr<Eigen::ThreadPool> pool_;
};

// Never destroyed: a forked child has none of its threads to join, and so gets a new team.
Team& team() {
  static Team* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new Team; });
    return new Team;
  }();
  return *current;
}

}  // namespace

int set_thread_limit(int threads) {
  require(threads >= 0, "threads must not be negative, but is ", threads);
  return std::exchange(thread_limit, threads);
}

int thread_count() {
  const int cores = available_cores();
  return thread_limit > 0 ? std::min(thread_limit, cores) : cores;
}

InterruptCheck set_interrupt_check(InterruptCheck check) {
  return std::exchange(interrupt_check, check);
}

void backend::check_interrupt() {
  if (interrupt_check != nullptr) interrupt_check();
}

void backend::run_tasks(Index count, double nanoseconds_each, void (*call)(const void*, Index),
                        const void* body) {
  const bool is_long = count > 1 && count * nanoseconds_each >= least_parallel_nanoseconds;
  if (is_long && !inside_loop) {
    Loop loop{count, call, body, static_cast<int>(std::min<Index>(thread_count(), count)) - 1};
    if (loop.free_seats > 0 && team().try_run(loop)) {
      if (loop.failure) std::rethrow_exception(loop.failure);
      return;
    }
  }
  for (Index task = 0; task < count; ++task) {
    if (is_long) check_interrupt();
    call(body, task);
  }
}

}  // namespace radonflow
