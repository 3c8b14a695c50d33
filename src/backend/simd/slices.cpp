#include <algorithm>

#include "backend/dispatch.hpp"
#include "backend/simd/elementary.hpp"
#include "backend/simd/transpose.hpp"
#include "backend/slice_loops.hpp"

namespace radonflow::backend {
namespace {

// A tile holds a few particles with each coordinate contiguous, so that a plane rotation is
// arithmetic on whole vectors at any dimension.
using Tile = SliceLoops::Tile;
constexpr Index run = 16;

/// Asks for rows of memory a cache line at a time, so that they arrive while a tile is turned.
struct Prefetcher {
  const double* row;
  Index stride, rows, cols, col = 0;

  void next_line() {
    if (rows == 0) return;
    __builtin_prefetch(row + col, 0, 2);
    if ((col += 8) < cols) return;
    row += stride, col = 0, --rows;
  }
};

/// Rows with no gaps between them are one long row.
Prefetcher prefetcher(const double* start, Index stride, Index rows, Index cols) {
  return stride == cols ? Prefetcher{start, 0, 1, rows * cols}
                        : Prefetcher{start, stride, rows, cols};
}

/// Turns a tile into the frame if `sign` is 1, and back if it is −1.
template <int sign>
void turn(Frame frame, Tile tile, Index count, Prefetcher source, Prefetcher destination) {
  for (Index k = 0; k < frame.count; ++k) {
    const PlaneRotation& rotation = frame.rotations[sign > 0 ? k : frame.count - 1 - k];
    double* first = tile.data + rotation.first * tile.stride;
    double* second = tile.data + rotation.second * tile.stride;
    const double cosine = rotation.cosine, sine = sign * rotation.sine;
    for (Index start = 0; start < count; start += run) {
      for (Index i = start; i < start + run; i += lanes) {
        const Lanes x = load(first + i), y = load(second + i);
        store(first + i, cosine * x + sine * y);
        store(second + i, cosine * y - sine * x);
      }
      source.next_line();
      destination.next_line();
    }
  }
}

void clear_last_run(Tile tile, Index dim, Index count) {
  for (Index k = 0; k < dim && count % run > 0; ++k) {
    std::fill_n(tile.data + k * tile.stride + count / run * run, run, 0.0);
  }
}

void copy_rows(const double* from, Index from_stride, Index rows, Index cols, double* to,
               Index to_stride) {
  for (Index row = 0; row < rows; ++row, from += from_stride, to += to_stride) {
    for_each_vector(cols, [=](auto get, auto put) { put(to, get(from)); });
  }
}

void project(Frame frame, const double* points, Index points_stride, Index count,
             double* projections, Index projections_stride, Tile tile) {
  clear_last_run(tile, frame.dim, count);
  copy_transposed(points, points_stride, count, frame.dim, tile.data, tile.stride);
  turn<1>(frame, tile, count,
          prefetcher(points + count * points_stride, points_stride, count, frame.dim),
          prefetcher(projections, projections_stride, frame.dim, count));
  copy_rows(tile.data, tile.stride, frame.dim, count, projections, projections_stride);
}

void lift(Frame frame, const double* projections, Index projections_stride, Index count,
          double* points, Index points_stride, Tile tile) {
  clear_last_run(tile, frame.dim, count);
  copy_rows(projections, projections_stride, frame.dim, count, tile.data, tile.stride);
  turn<-1>(frame, tile, count,
           prefetcher(projections + count, projections_stride, frame.dim, count),
           prefetcher(points, points_stride, count, frame.dim));
  copy_transposed(tile.data, tile.stride, frame.dim, count, points, points_stride);
}

SpreadSums spread(const double* values, Index count, double shift) {
  struct Sums {
    Lanes offsets{}, squares{}, lowest = broadcast(HUGE_VAL), highest = -lowest;
  } next, other;  // taking turns, to hide the latency of an addition
  for_each_vector(count, [&](auto get, auto /*put*/) {
    const Lanes x = get(values, shift), offset = x - shift;
    next = std::exchange(other, {next.offsets + offset, next.squares + offset * offset,
                                 min(next.lowest, x), max(next.highest, x)});
  });
  return {sum(next.offsets + other.offsets), sum(next.squares + other.squares),
          smallest(min(next.lowest, other.lowest)), -smallest(-max(next.highest, other.highest))};
}

using SmallInts [[gnu::vector_size(4 * lanes)]] = std::int32_t;

/// Finds the slot and t of a batch of positions, and then calls body(i, size, slots, t) for each
/// vector. Slots are read back from memory, which is cheaper than taking them from a register.
template <class Body>
[[gnu::always_inline]] inline void for_each_place(SliceGrid cells, const double* positions,
                                                  Index count, int copies, const Body& body) {
  constexpr Index batch = 256;
  alignas(64) std::int32_t slots[batch];
  alignas(64) double ts[batch];
  SmallInts copy;
  for (int lane = 0; lane < lanes; ++lane) copy[lane] = lane & (copies - 1);
  for (Index first = 0; first < count; first += batch) {
    const Index size = std::min(batch, count - first);
    Index i = 0;
    for_each_vector(size, [&](auto get, auto /*put*/) {
      const Lanes place = (get(positions + first) - cells.origin) * cells.per_unit;
      const Lanes clamped = min(max(place + 1, Lanes{}), broadcast(cells.count + 1));
      const auto slot = __builtin_convertvector(clamped, SmallInts);
      const SmallInts entry = slot * copies + copy;
      std::memcpy(slots + i, &entry, sizeof entry);
      store(ts + i, place - max(__builtin_convertvector(slot, Lanes) - 1, Lanes{}));
      i += lanes;
    });
    for (i = 0; i + lanes <= size; i += lanes) body(first + i, lanes, slots + i, load(ts + i));
    if (i < size) body(first + i, size - i, slots + i, load(ts + i));
  }
}

void sum_cells(SliceGrid cells, const double* positions, const double* values, Index count,
               CellSums* sums, int copies) {
  constexpr Index term_count = sizeof(CellSums) / sizeof(double);
  const auto add = [=](Index i, Index size, const std::int32_t* slots, Lanes t)
      __attribute__((always_inline)) {
    const Lanes a = load_some(values + i, size), t2 = t * t;
    Lanes terms[term_count] = {broadcast(1), t, t2, t2 * t, t2 * t2, a, a * t, a * t2};
    for (Index term = 0; term < term_count; term += lanes) {
      transpose(terms + term);
      for (Index lane = 0; lane < size; ++lane) {
        double* total = reinterpret_cast<double*>(sums + slots[lane]) + term;
        store(total, load(total) + terms[term + lane]);
      }
    }
  };
  std::fill_n(sums, (cells.count + 2) * copies, CellSums{});
  for_each_place(cells, positions, count, copies, add);
  double* terms = reinterpret_cast<double*>(sums);
  for (Index slot = 0; slot < cells.count + 2 && copies > 1; ++slot) {
    for (Index term = 0; term < term_count; term += lanes) {
      Lanes total{};
      for (int copy = 0; copy < copies; ++copy)
        total += load(terms + (slot * copies + copy) * term_count + term);
      store(terms + slot * term_count + term, total);
    }
  }
}

void evaluate(SliceGrid cells, const Piece* pieces, const double* positions, Index count,
              double* values) {
  const auto put = [=](Index i, Index size, const std::int32_t* slots, Lanes t)
      __attribute__((always_inline)) {
    Lanes c[std::max<Index>(lanes, 4)];
    for (Index term = 0; term < 3; term += lanes) {
      for (Index lane = 0; lane < lanes; ++lane) {
        c[term + lane] = load(reinterpret_cast<const double*>(pieces + slots[lane]) + term);
      }
      transpose(c + term);
    }
    store_some(values + i, size, c[0] + t * (c[1] + t * c[2]));
  };
  for_each_place(cells, positions, count, 1, put);
}

void add_correlation(const double* stencil, Index taps, const double* input, Index count,
                     double* output) {
  constexpr Index group = 4;
  for (Index i = 0; i < count; i += group * lanes) {
    Lanes total[group];
    for (Index k = 0; k < group; ++k) total[k] = load(output + i + k * lanes);
    for (Index tap = 0; tap < taps; ++tap) {
      for (Index k = 0; k < group; ++k) {
        total[k] += stencil[tap] * load(input + i + tap + k * lanes);
      }
    }
    for (Index k = 0; k < group; ++k) store(output + i + k * lanes, total[k]);
  }
}

}  // namespace

RADONFLOW_PROVIDE(SliceLoops, project, lift, spread, sum_cells, evaluate, add_correlation)

}  // namespace radonflow::backend
