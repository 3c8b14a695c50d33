// A bucket sort. Equal buckets span the bulk of the values, as a small sample shows it; sorting
// networks finish the small buckets; and the crowded ones, such as the tails, are split in turn.
#include "backend/sort.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "backend/dispatch.hpp"
#include "backend/sort_loops.hpp"

namespace radonflow::backend {
namespace {

constexpr int deepest_split = 10;
// A longer input is first cut into pieces that fit the cache.
constexpr Index cached_count = 200000;

struct Crowd {
  double* values;
  Index count;
  int depth;
};

struct Scratch {
  std::vector<std::uint16_t> buckets;
  std::vector<std::uint32_t> starts;
  std::vector<double> crowd, keys;
  std::vector<Crowd> crowds;
};

template <class Item>
Item* at_least(Index count, std::vector<Item>& items) {
  if (std::ssize(items) < count) items.resize(count);
  return items.data();
}

Scratch& thread_scratch() {
  thread_local Scratch scratch;
  return scratch;
}

/// Sorts `values` into `result`, except for the buckets that it adds to `scratch.crowds`.
void split(const double* values, const Crowd& result, Scratch& scratch) {
  const SortLoops& loops = vectorised<SortLoops>();
  const Index count = result.count;
  std::array<double, SortLoops::window> sample{};
  for (Index k = 0; k < SortLoops::window; ++k) {
    sample[k] = values[(2 * k + 1) * count / (2 * SortLoops::window)];
  }
  loops.finish(sample.data(), SortLoops::window);
  // About ±2.5 standard deviations of a normal law. With no spread, the ties get bucket 1.
  const double spread = sample[28] - sample[3];
  const bool is_long = count > cached_count;
  const Index n_buckets = 3 + (is_long ? std::min<Index>(count / 4096, 4096) : count * 9 / 32);
  const double scale = std::min(0.5 * static_cast<double>(n_buckets - 2) / spread, 1e300);

  std::uint16_t* buckets = at_least(count, scratch.buckets);
  loops.assign(values, count, sample[3] - spread / 2, scale, n_buckets - 1, buckets);
  std::uint32_t* starts = at_least(n_buckets, scratch.starts);
  std::fill_n(starts, n_buckets, 0);
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) ++starts[buckets[i]];
  const std::uint32_t largest = is_long ? 1 : SortLoops::largest_bucket;
  std::uint32_t start = 0;
#pragma GCC unroll 4
  for (Index bucket = 0; bucket < n_buckets; ++bucket) {
    const std::uint32_t size = starts[bucket];
    if (size > largest) [[unlikely]] {
      scratch.crowds.push_back({result.values + start, size, result.depth + 1});
    }
    starts[bucket] = start;
    start += size;
  }
  double* sorted = result.values;
  // Lines come into the cache much faster in order than at random.
  for (Index i = 0; i < count && !is_long; i += 8) __builtin_prefetch(sorted + i, 1, 2);
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) sorted[starts[buckets[i]]++] = values[i];
  if (!is_long) loops.finish(sorted, count);
}

}  // namespace

void sort(const double* values, Index count, double* sorted) {
  Scratch& scratch = thread_scratch();
  const auto can_split = [](const Crowd& crowd) {
    return crowd.count > SortLoops::window && crowd.depth < deepest_split &&
           crowd.count <= std::numeric_limits<std::uint32_t>::max();
  };
  const Crowd all{sorted, count, 0};
  scratch.crowds.clear();
  if (can_split(all)) {
    split(values, all, scratch);
  } else {
    std::copy_n(values, count, sorted);
    scratch.crowds.push_back(all);
  }
  while (!scratch.crowds.empty()) {
    const Crowd crowd = scratch.crowds.back();
    scratch.crowds.pop_back();
    double* const end = crowd.values + crowd.count;
    if (std::is_sorted(crowd.values, end)) continue;
    if (can_split(crowd)) {
      double* copy = at_least(crowd.count, scratch.crowd);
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

bool try_sort_rows(MatrixSpan rows, Index count) {
  const SortLoops& loops = vectorised<SortLoops>();
  if (count > loops.longest_row || rows.rows() % 8 != 0 || rows.cols() % 8 != 0) return false;
  double* scratch = at_least(8 * (count + SortLoops::window + 1), thread_scratch().keys);
  scratch += -reinterpret_cast<std::uintptr_t>(scratch) % 64 / sizeof(double);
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
  double* keys = at_least(count, thread_scratch().keys);
  vectorised<SortLoops>().tag(values, count, std::isfinite(median) ? median : 0, mask, sorted);
  sort(sorted, count, keys);

  const auto precedes = [values](Index i, Index j) {
    if (std::isnan(values[i]) || std::isnan(values[j])) return !std::isnan(values[i]);
    return values[i] < values[j] || (values[i] == values[j] && i < j);
  };
  const auto bits = [keys](Index k) { return std::bit_cast<Index>(keys[k]); };
  for (Index k = 0; k < count;) {
    const Index first = k++;
    order[first] = bits(first) & mask;
    for (; k < count && ((bits(k) ^ bits(first)) & ~mask) == 0; ++k) order[k] = bits(k) & mask;
    if (k - first > 1) [[unlikely]] {
      if (keys[first] < 0) std::reverse(order + first, order + k);
      if (!std::is_sorted(order + first, order + k, precedes)) {
        std::sort(order + first, order + k, precedes);
      }
    }
  }
#pragma GCC unroll 4
  for (Index k = 0; k < count; ++k) sorted[k] = values[order[k]];
}

}  // namespace radonflow::backend
