// Sorting networks (Batcher, 1968) on several windows at once, one in each lane.
#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "backend/dispatch.hpp"
#include "backend/simd/lanes.hpp"
#include "backend/sort_loops.hpp"

namespace radonflow::backend {
namespace {

constexpr Index window = SortLoops::window;

void assign(const double* values, Index count, double origin, double scale, double last,
            std::int32_t* buckets) {
  using Buckets [[gnu::vector_size(4 * lanes)]] = std::int32_t;
  const auto bucket_of = [=](Lanes value) {
    const Lanes place = min(max((value - origin) * scale + 1, Lanes{}), broadcast(last));
    return __builtin_convertvector(place, Buckets);
  };
  Index i = 0;
  for (; i + lanes <= count; i += lanes) {
    const Buckets found = bucket_of(load(values + i));
    std::memcpy(buckets + i, &found, sizeof found);
  }
  for (; i < count; ++i) buckets[i] = bucket_of(broadcast(values[i]))[0];
}

struct Network {
  std::array<std::array<int, 2>, 191> pairs{};
  int size = 0;
};

/// The comparisons of odd-even merge sort, for a window whose runs of length `run` are sorted.
constexpr Network merging_network(int run) {
  Network network;
  for (; run < window; run *= 2) {
    for (int start = 0; start < window; start += 2 * run) {
      for (int gap = run; gap > 0; gap /= 2) {
        for (int i = 0; i + gap < 2 * run; ++i) {
          if (((i & gap) != 0) == (gap == run)) continue;
          network.pairs[network.size++] = {start + i, start + i + gap};
        }
      }
    }
  }
  return network;
}

/// Transposes a square of lanes × lanes, by swapping blocks of 1, 2, 4 ... across the diagonal.
template <int block = 1, int... lane>
[[gnu::always_inline]] inline void transpose(Lanes* rows, std::integer_sequence<int, lane...> all) {
  if constexpr (block < lanes) {
#pragma GCC unroll 8
    for (int i = 0; i < lanes; ++i) {
      if ((i & block) != 0) continue;
      const Lanes a = rows[i];
      const Lanes b = rows[i + block];
      rows[i] = __builtin_shufflevector(a, b, (lane & block ? lanes + lane - block : lane)...);
      rows[i + block] =
          __builtin_shufflevector(a, b, (lane & block ? lanes + lane : lane + block)...);
    }
    transpose<2 * block>(rows, all);
  }
}

/// Sorts `lanes` consecutive windows.
template <int run>
[[gnu::noinline]] void sort_tile(double* tile) {
  static constexpr Network network = merging_network(run);
  constexpr auto all = std::make_integer_sequence<int, lanes>();
  Lanes rows[window];
#pragma GCC unroll 16
  for (Index row = 0; row < window; row += lanes) {
#pragma GCC unroll 8
    for (Index lane = 0; lane < lanes; ++lane) rows[row + lane] = load(tile + lane * window + row);
    transpose(rows + row, all);
  }
#pragma GCC unroll 191
  for (int k = 0; k < network.size; ++k) {
    const auto [low, high] = network.pairs[k];
    const Lanes smaller = min(rows[low], rows[high]);
    rows[high] = max(rows[high], rows[low]);
    rows[low] = smaller;
  }
#pragma GCC unroll 16
  for (Index row = 0; row < window; row += lanes) {
    transpose(rows + row, all);
#pragma GCC unroll 8
    for (Index lane = 0; lane < lanes; ++lane) store(tile + lane * window + row, rows[row + lane]);
  }
}

/// Sorts the windows of the next tile, of which `count` values are there.
template <int run>
void sort_windows(double* values, Index count) {
  if (count >= lanes * window) return sort_tile<run>(values);
  if (count <= run) return;
  double padded[lanes * window];
  std::fill_n(padded, lanes * window, std::numeric_limits<double>::infinity());
  std::copy_n(values, count, padded);
  sort_tile<run>(padded);
  std::copy_n(padded, count, values);
}

// A small bucket lies within one window, or within the window that straddles two.
void finish(double* values, Index count) {
  constexpr Index half = window / 2;
  constexpr Index tile = lanes * window;
  sort_windows<1>(values, count);
  for (Index first = 0; first + window < count; first += tile) {
    if (first + tile < count) sort_windows<1>(values + first + tile, count - first - tile);
    sort_windows<half>(values + first + half, count - first - half);
  }
}

void tag(const double* values, Index count, double origin, std::int64_t mask, double* keys) {
  using Limits = std::numeric_limits<double>;
  for (Index i = 0; i < count; ++i) {
    // Tagging would make NaN of infinity, and a subnormal number of zero.
    double key = values[i] - origin;
    key = key < Limits::max() ? key : Limits::max();
    key = key > -Limits::max() ? key : -Limits::max();
    key = __builtin_fabs(key) > Limits::min() ? key : Limits::min();
    keys[i] = std::bit_cast<double>((std::bit_cast<std::int64_t>(key) & ~mask) | i);
  }
}

}  // namespace

RADONFLOW_PROVIDE(SortLoops, assign, finish, tag)

}  // namespace radonflow::backend
