// A bucket sort. Equal buckets span the bulk of the values, as a small sample shows it; sorting
// networks finish the small buckets; and the crowded ones, such as the tails, are split in turn.
#include "backend/sort.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "backend/buffer.hpp"
#include "backend/dispatch.hpp"
#include "backend/sort_loops.hpp"
#include "backend/threads.hpp"

namespace radonflow::backend {
namespace {

constexpr int deepest_split = 10;
// A longer input is first cut into pieces that fit the cache.
constexpr Index cached_count = 150000;

struct Crowd {
  double* values;
  Index count;
  int depth;
};

struct Workspace {
  std::vector<std::uint16_t> buckets, pieces;
  std::vector<std::uint32_t> starts;
  Vector crowd, keys;
  std::vector<Crowd> crowds;
};

template <class Item>
Item* at_least(Index count, std::vector<Item>& items) {
  if (std::ssize(items) < count) items.resize(count);
  return items.data();
}

Workspace& thread_scratch() {
  thread_local Workspace scratch;
  return scratch;
}

/// Equal buckets over the bulk of the values, and one more at each end.
class Buckets {
 public:
  Buckets(const double* values, Index count, Index inner) : size(inner + 3) {
    std::array<double, SortLoops::window> sample{};
    for (Index k = 0; k < SortLoops::window; ++k) {
      sample[k] = values[(2 * k + 1) * count / (2 * SortLoops::window)];
    }
    vectorised<SortLoops>().finish(sample.data(), SortLoops::window);
    // About ±2.5 standard deviations of a normal law. With no spread, the ties get bucket 1.
    const double spread = sample[28] - sample[3];
    origin_ = sample[3] - spread / 2;
    scale_ = std::min(0.5 * static_cast<double>(inner + 1) / spread, 1e300);
  }

  /// Writes each value's bucket, and adds to each bucket's tally.
  template <class Count>
  void assign(const double* values, Index count, std::uint16_t* buckets, Count* tallies) const {
    vectorised<SortLoops>().assign(values, count, origin_, scale_, size - 1, buckets);
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) ++tallies[buckets[i]];
  }

  const Index size;

 private:
  double origin_, scale_;
};

/// Sorts `values` into `result`, except for the buckets that it adds to `scratch.crowds`.
void split(const double* values, const Crowd& result, Workspace& scratch) {
  const Index count = result.count;
  const Buckets layout(values, count, std::min<Index>(count * 9 / 32, 65000));
  std::uint16_t* buckets = at_least(count, scratch.buckets);
  std::uint32_t* starts = at_least(layout.size, scratch.starts);
  std::fill_n(starts, layout.size, 0);
  layout.assign(values, count, buckets, starts);
  std::uint32_t start = 0;
#pragma GCC unroll 4
  for (Index bucket = 0; bucket < layout.size; ++bucket) {
    const std::uint32_t size = starts[bucket];
    if (size > SortLoops::largest_bucket) [[unlikely]] {
      scratch.crowds.push_back({result.values + start, size, result.depth + 1});
    }
    starts[bucket] = start;
    start += size;
  }
  double* sorted = result.values;
  // Lines come into the cache much faster in order than at random.
  for (Index i = 0; i < count; i += 8) __builtin_prefetch(sorted + i, 1, 2);
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) sorted[starts[buckets[i]]++] = values[i];
  vectorised<SortLoops>().finish(sorted, count);
}

bool can_split(const Crowd& crowd) {
  return crowd.count > SortLoops::window && crowd.depth < deepest_split &&
         crowd.count <= std::numeric_limits<std::uint32_t>::max();
}

void sort_crowds(Workspace& scratch) {
  while (!scratch.crowds.empty()) {
    const Crowd crowd = scratch.crowds.back();
    scratch.crowds.pop_back();
    double* const end = crowd.values + crowd.count;
    if (std::is_sorted(crowd.values, end)) continue;
    if (can_split(crowd)) {
      double* copy = room_in(scratch.crowd, crowd.count);
      std::copy(crowd.values, end, copy);
      split(copy, crowd, scratch);
    } else if (crowd.count <= SortLoops::window) {
      vectorised<SortLoops>().finish(crowd.values, crowd.count);
    } else {
      const auto is_number = [](double value) { return !std::isnan(value); };
      std::sort(crowd.values, std::partition(crowd.values, end, is_number));
    }
  }
}

void sort_in_pieces(const double* values, Index count, double* sorted) {
  constexpr Index block = 1 << 17;
  const Buckets layout(values, count, std::min<Index>(count / 8192, 1024));
  std::uint16_t* pieces = at_least(count, thread_scratch().pieces);
  // Each block's tally for each piece, and then where its next value goes.
  std::vector places(block_count(count, block), std::vector<Index>(layout.size));
  parallel_blocks(count, block, [&](Index first, Index size) {
    layout.assign(values + first, size, pieces + first, places[first / block].data());
  });
  for (Index piece = 0, start = 0; piece < layout.size; ++piece) {
    for (auto& tallies : places) start += std::exchange(tallies[piece], start);
  }
  parallel_blocks(count, block, [&](Index first, Index size) {
    Index* next = places[first / block].data();
#pragma GCC unroll 4
    for (Index i = first; i < first + size; ++i) {
      double* place = sorted + next[pieces[i]]++;
      *place = values[i];
      __builtin_prefetch(place + 16, 1);
    }
  });
  const std::vector<Index>& ends = places.back();
  parallel_for(layout.size, [&](Index piece) {
    const Index start = piece > 0 ? ends[piece - 1] : 0;
    thread_scratch().crowds = {{sorted + start, ends[piece] - start, 0}};
    sort_crowds(thread_scratch());
  });
}

}  // namespace

void sort(const double* values, Index count, double* sorted) {
  if (count > cached_count) return sort_in_pieces(values, count, sorted);
  Workspace& scratch = thread_scratch();
  scratch.crowds.clear();
  if (count > SortLoops::window) {
    split(values, {sorted, count, 0}, scratch);
  } else {
    scratch.crowds.push_back({sorted, std::copy_n(values, count, sorted) - sorted, 0});
  }
  sort_crowds(scratch);
}

bool try_sort_rows(MatrixSpan rows, Index count) {
  const SortLoops& loops = vectorised<SortLoops>();
  if (count > loops.longest_row || rows.rows() % 8 != 0 || rows.cols() % 8 != 0) return false;
  double* scratch = room_in(thread_scratch().keys, 16 * (count + SortLoops::window));
  for (Index row = 0; row < rows.rows(); row += loops.rows_at_once) {
    loops.sort_rows(&rows(row, 0), rows.outerStride(), count, scratch);
  }
  return true;
}

// Each index rides in the last bits of its value. Only values that differ in no other bit can come
// out of order, and measuring from a typical value makes those rare.
void sort(const double* values, Index count, double* sorted, Index* order) {
  if (count == 0) return;
  const auto mask = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(count)) - 1);
  const double a = values[0], b = values[count / 2], c = values[count - 1];
  const double median = std::max(std::min(a, b), std::min(std::max(a, b), c));
  double* keys = room_in(thread_scratch().keys, count);
  vectorised<SortLoops>().tag(values, count, std::isfinite(median) ? median : 0, mask, sorted);
  sort(sorted, count, keys);

  const auto precedes = [values](Index i, Index j) {
    if (std::isnan(values[i]) || std::isnan(values[j])) return !std::isnan(values[i]);
    return values[i] < values[j] || (values[i] == values[j] && i < j);
  };
  const auto bits = [keys](Index k) { return std::bit_cast<Index>(keys[k]); };
  const auto is_tied = [&](Index k) { return ((bits(k) ^ bits(k - 1)) & ~mask) == 0; };
  for (Index k = 0; k < count; ++k) {
    order[k] = bits(k) & mask;
    sorted[k] = values[order[k]];
    if (k == 0 || !is_tied(k)) [[likely]]
      continue;
    const Index first = k - 1;
    for (; k + 1 < count && is_tied(k + 1); ++k) order[k + 1] = bits(k + 1) & mask;
    Index *const begin = order + first, *const end = order + k + 1;
    if (keys[first] < 0) std::reverse(begin, end);
    if (!std::is_sorted(begin, end, precedes)) std::sort(begin, end, precedes);
    for (Index j = first; j <= k; ++j) sorted[j] = values[order[j]];
  }
}

}  // namespace radonflow::backend
