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

#include "base/require.hpp"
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

// On a busy machine the awaited thread may need this core, so it is offered now and then.
template <class Condition>
bool poll_until(const Condition& condition) {
  const auto deadline = Clock::now() + polling_time;
  for (int polls = 1; !condition(); ++polls) {
    if (Clock::now() > deadline) return false;
    if (polls % 256 == 0) std::this_thread::yield();
  }
  return true;
}

/// Each thread starts on its own share of a loop's tasks and then helps with the others. So from
/// one loop to the next, the same rows tend to meet the same core's cache.
class Loop {
 public:
  Loop(Index count, int threads, void (*call)(const void*, Index), const void* body)
      : count_(count),
        shares_(std::min(threads, most_shares)),
        call_(call),
        body_(body),
        free_seats_(threads - 1),
        end_(count) {
    for (int share = 0; share < shares_; ++share) cursors_[share].next = start_of(share);
  }

  [[nodiscard]] int free_seats() const { return free_seats_; }

  void help(int helper) {
    if (free_seats_-- > 0) work(1 + helper % (shares_ - 1));
  }

  void work(int own_share) {
    inside_loop = true;
    for (int k = 0; k < shares_; ++k) {
      const int share = (own_share + k) % shares_;
      std::atomic<Index>& next = cursors_[share].next;
      const Index end = start_of(share + 1);
      for (Index task = next++; task < std::min(end, end_.load()); task = next++) run(task);
    }
    inside_loop = false;
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr int most_shares = 64;

  [[nodiscard]] Index start_of(int share) const { return count_ * share / shares_; }

  // A failure cancels the later tasks, and an interrupt cancels all.
  void run(Index task) {
    Index cancelled_from = 0;
    try {
      backend::check_interrupt();
      cancelled_from = task;
      call_(body_, task);
    } catch (...) {
      const std::lock_guard lock(failure_mutex_);
      if (cancelled_from >= end_) return;
      end_ = cancelled_from;
      failure_ = std::current_exception();
    }
  }

  struct alignas(64) Cursor {
    std::atomic<Index> next;
  };

  Index count_;
  int shares_;
  void (*call_)(const void*, Index);
  const void* body_;
  std::atomic<int> free_seats_;
  std::atomic<Index> end_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  Cursor cursors_[most_shares];
};

/// Helper threads that join one loop at a time. The caller works too, and never waits for a helper
/// that has not started.
class Team {
 public:
  /// Returns false, having done nothing, if the team is busy with another caller's loop.
  bool try_run(Loop& loop) {
    const std::unique_lock lock(busy_, std::try_to_lock);
    if (!lock) return false;
    const int helpers = loop.free_seats();
    if (!pool_ || pool_->NumThreads() < helpers) {
      pool_ = std::make_unique<Eigen::ThreadPool>(helpers, /*allow_spinning=*/false);
    }
    loop_ = &loop;
    ++loops_started_;
    while (awake_ < helpers) {
      ++awake_;
      pool_->Schedule([this, pool = pool_.get()] { help(pool->CurrentThreadId()); });
    }
    loop.work(0);
    loop_ = nullptr;
    if (!poll_until([&] { return inside_ == 0; })) {
      for (int inside = inside_; inside != 0; inside = inside_) inside_.wait(inside);
    }
    return true;
  }

 private:
  void help(int helper) {
    std::uint64_t seen = 0;
    const auto has_new_loop = [&] { return loops_started_ != seen; };
    do {
      while (poll_until(has_new_loop)) {
        seen = loops_started_;
        ++inside_;
        if (Loop* loop = loop_; loop != nullptr) loop->help(helper);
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
  if (const int threads = is_long && !inside_loop ? thread_count() : 1; threads > 1) {
    Loop loop(count, static_cast<int>(std::min<Index>(threads, count)), call, body);
    if (team().try_run(loop)) return loop.rethrow_failure();
  }
  for (Index task = 0; task < count; ++task) {
    if (is_long) check_interrupt();
    call(body, task);
  }
}

}  // namespace radonflow
