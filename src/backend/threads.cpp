#include "backend/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <unsupported/Eigen/CXX11/ThreadPool>
#include <utility>

#include "base/require.hpp"
#include "radonflow/execution.hpp"

namespace radonflow {
namespace {

using Clock = std::chrono::steady_clock;
using Call = void (*)(const void*, Index, Index);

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

/// Times one thread's tasks, and takes them in runs long enough to hide the cost of doing so.
class Pace {
 public:
  explicit Pace(Index first_run = 1) : run_(first_run) {}

  [[nodiscard]] Index run() const { return run_; }
  [[nodiscard]] Index done() const { return done_; }
  [[nodiscard]] double nanoseconds() const { return elapsed_; }
  [[nodiscard]] double nanoseconds_each() const { return elapsed_ / static_cast<double>(done_); }

  void finished(Index tasks) {
    const double now = std::chrono::duration<double, std::nano>(Clock::now() - start_).count();
    const double growth = run_nanoseconds / (1 + now - elapsed_);
    elapsed_ = now;
    run_ = 1 + static_cast<Index>(static_cast<double>(tasks) * std::min(growth, most_growth));
    done_ += tasks;
  }

 private:
  static constexpr double run_nanoseconds = 2000, most_growth = 8;

  Clock::time_point start_ = Clock::now();
  Index run_, done_ = 0;
  double elapsed_ = 0;
};

/// Each thread starts on its own share of a loop's tasks and then helps with the others. So from
/// one loop to the next, the same rows tend to meet the same core's cache.
class Loop {
 public:
  Loop(Index first, Index count, int threads, Call call, const void* body)
      : first_(first),
        count_(count),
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

  Pace work(int own_share) {
    inside_loop = true;
    Pace pace;
    for (int k = 0; k < shares_; ++k) {
      const int share = (own_share + k) % shares_;
      const Index end = start_of(share + 1), longest_run = 1 + (end - start_of(share)) / 8;
      for (;;) {
        const Index size = std::min(pace.run(), longest_run);
        const Index first = cursors_[share].next.fetch_add(size),
                    last = std::min(first + size, end);
        if (first >= std::min(end, end_.load())) break;
        run(first, last);
        pace.finished(last - first);
      }
    }
    inside_loop = false;
    return pace;
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr int most_shares = 64;

  [[nodiscard]] Index start_of(int share) const {
    return first_ + (count_ - first_) * share / shares_;
  }

  // A failure cancels the later tasks, and an interrupt cancels all.
  void run(Index first, Index end) {
    Index cancelled_from = 0;
    try {
      backend::check_interrupt();
      cancelled_from = first;
      call_(body_, first, end);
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

  Index first_, count_;
  int shares_;
  Call call_;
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
  /// Returns the caller's pace, or nothing, having done nothing, if the team is busy with another
  /// caller's loop.
  std::optional<Pace> try_run(Loop& loop) {
    const std::unique_lock lock(busy_, std::try_to_lock);
    if (!lock) return {};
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
    const Pace pace = loop.work(0);
    loop_ = nullptr;
    if (!poll_until([&] { return inside_ == 0; })) {
      for (int inside = inside_; inside != 0; inside = inside_) inside_.wait(inside);
    }
    return pace;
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

// A loop that was long last time is shared at once. Any other starts on this thread, and is shared
// if it turns out long.
void backend::run_tasks(Index count, Timing& timing, Call call, const void* body) {
  if (count <= 1) return call(body, 0, count);
  const auto is_long = [&](Index tasks) {
    return static_cast<double>(tasks) * timing.nanoseconds_each >= least_parallel_nanoseconds;
  };
  bool may_share = !inside_loop, pays = is_long(count);
  for (Pace pace(pays ? 1 : timing.count); pace.done() < count;) {
    const Index first = pace.done(), left = count - first;
    if (pays && left > 1 && std::exchange(may_share, false)) {
      const auto threads = static_cast<int>(std::min<Index>(thread_count(), left));
      Loop loop(first, count, threads, call, body);
      if (const auto own = threads > 1 ? team().try_run(loop) : std::nullopt) {
        if (own->done() > 0) timing = {count, own->nanoseconds_each()};
        return loop.rethrow_failure();
      }
    }
    if (pays) check_interrupt();
    const Index size = std::min(pace.run(), left);
    call(body, first, first + size);
    pace.finished(size);
    timing = {count, pace.nanoseconds_each()};
    pays = pace.nanoseconds() >= least_parallel_nanoseconds / 4 && is_long(left - size);
  }
}

}  // namespace radonflow
