// Sorting networks (Batcher, 1968) on several windows at once, one in each lane.
#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "backend/dispatch.hpp"
#include "backend/simd/transpose.hpp"
#include "backend/sort_loops.hpp"

namespace radonflow::backend {
namespace {

constexpr Index window = SortLoops::window;

Lanes infinite() { return broadcast(std::numeric_limits<double>::infinity()); }

void assign(const double* values, Index count, double origin, double scale, double last,
            std::uint16_t* buckets) {
  using Wide [[gnu::vector_size(4 * lanes)]] = std::int32_t;
  using Buckets [[gnu::vector_size(2 * lanes)]] = std::uint16_t;
  const auto bucket_of = [=](Lanes value) {
    const Lanes place = min(max((value - origin) * scale + 1, Lanes{}), broadcast(last));
    return __builtin_convertvector(__builtin_convertvector(place, Wide), Buckets);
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

/// Gives columns[k] the k-th value of each of `lanes` rows, for k below `lanes`.
[[gnu::always_inline]] inline void load_square(const double* rows, Index stride, Lanes* columns) {
#pragma GCC unroll 8
  for (Index lane = 0; lane < lanes; ++lane) columns[lane] = load(rows + lane * stride);
  transpose(columns);
}

[[gnu::always_inline]] inline void store_square(double* rows, Index stride, Lanes* columns) {
  transpose(columns);
#pragma GCC unroll 8
  for (Index lane = 0; lane < lanes; ++lane) store(rows + lane * stride, columns[lane]);
}

[[gnu::always_inline]] inline void order(Lanes& low, Lanes& high) {
  const Lanes smaller = min(low, high);
  const auto bits = [](Lanes values) { return reinterpret_cast<IntLanes>(values); };
  // AVX-512 does this in one instruction, which more ports can run than `max`.
  high =
      lanes == 8 ? reinterpret_cast<Lanes>(bits(low) ^ bits(high) ^ bits(smaller)) : max(high, low);
  low = smaller;
}

template <int run>
[[gnu::always_inline]] inline void sort_columns(Lanes* columns) {
  static constexpr Network network = merging_network(run);
#pragma GCC unroll 191
  for (int k = 0; k < network.size; ++k) {
    order(columns[network.pairs[k][0]], columns[network.pairs[k][1]]);
  }
}

/// Sorts `lanes` consecutive windows.
template <int run>
[[gnu::noinline]] void sort_tile(double* tile) {
  Lanes columns[window];
#pragma GCC unroll 16
  for (Index k = 0; k < window; k += lanes) load_square(tile + k, window, columns + k);
  sort_columns<run>(columns);
#pragma GCC unroll 16
  for (Index k = 0; k < window; k += lanes) store_square(tile + k, window, columns + k);
}

/// Sorts the windows of the next tile, of which `count` values are there.
template <int run>
void sort_windows(double* values, Index count) {
  if (count >= lanes * window) return sort_tile<run>(values);
  if (count <= run) return;
  alignas(64) double padded[lanes * window];
  std::fill(std::copy_n(values, count, padded), std::end(padded), infinite()[0]);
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

/// The next log₂(radix) stages of a bitonic merge, on the columns place(0), place(1) and so on.
/// A merge starts by comparing each with its mirror image. Those from `end` on count as infinite.
template <Index radix, bool is_start, class Place>
[[gnu::always_inline]] inline void merge_group(const Place& place, const Lanes* end = nullptr) {
  Lanes group[radix];
#pragma GCC unroll 32
  for (Index k = 0; k < radix; ++k) group[k] = !end || place(k) < end ? *place(k) : infinite();
#pragma GCC unroll 5
  for (Index gap = radix / 2; gap > 0; gap /= 2) {
    const bool is_mirrored = is_start && gap == radix / 2;
#pragma GCC unroll 32
    for (Index k = 0; k < radix; ++k) {
      if ((k & gap) == 0) order(group[k], group[is_mirrored ? radix - 1 - k : k + gap]);
    }
  }
#pragma GCC unroll 32
  for (Index k = 0; k < radix; ++k) {
    if (!end || place(k) < end) *place(k) = group[k];
  }
}

/// On blocks of `size` columns.
template <Index radix, bool is_start>
[[gnu::noinline]] void merge_stages(Lanes* columns, Index count, Index size) {
  const Index step = size / radix;
  for (Index block = 0; block + step < count; block += size) {
    for (Index offset = 0; offset < step; ++offset) {
      const auto place = [=](Index k) {
        return columns + block + k * step +
               (is_start && 2 * k >= radix ? step - 1 - offset : offset);
      };
      if (block + size <= count) {
        merge_group<radix, is_start>(place);
      } else {
        merge_group<radix, is_start>(place, columns + count);
      }
    }
  }
}

/// Merges the sorted halves of each block of `size` columns.
void merge_halves(Lanes* columns, Index count, Index size) {
  const int stages = std::countr_zero(static_cast<std::size_t>(size / window));
  const int first_stages = 1 + (stages - 1) % 3;
  constexpr std::array starts{merge_stages<2, true>, merge_stages<4, true>, merge_stages<8, true>};
  starts[first_stages - 1](columns, count, size);
  for (size >>= first_stages; size > window; size /= 8)
    merge_stages<8, false>(columns, count, size);
  for (Lanes* first = columns; first < columns + count; first += window) {
    merge_group<window, false>([=](Index k) { return first + k; });
  }
}

constexpr Index longest_row = 20 * lanes * lanes;

void sort_rows(double* rows, Index stride, Index count, double* scratch) {
  auto* columns = reinterpret_cast<Lanes*>(scratch);
  const Index padded = (count + window - 1) / window * window;
  for (Index k = 0; k < count; k += lanes) load_square(rows + k, stride, columns + k);
  std::fill(columns + count, columns + padded, infinite());
  for (Index first = 0; first < count; first += window) {
    Lanes group[window];
#pragma GCC unroll 32
    for (Index k = 0; k < window; ++k) group[k] = columns[first + k];
    sort_columns<1>(group);
#pragma GCC unroll 32
    for (Index k = 0; k < window; ++k) columns[first + k] = group[k];
  }
  for (Index size = 2 * window; size < 2 * count; size *= 2) merge_halves(columns, count, size);
  for (Index k = 0; k < count; k += lanes) store_square(rows + k, stride, columns + k);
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

RADONFLOW_PROVIDE(SortLoops, assign, finish, tag, lanes, longest_row, sort_rows)

}  // namespace radonflow::backend
