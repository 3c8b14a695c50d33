#include <algorithm>

#include "backend/dispatch.hpp"
#include "backend/simd/transpose.hpp"
#include "backend/slice_loops.hpp"

namespace radonflow::backend {
namespace {

// A tile holds a few particles with each coordinate contiguous, so that a plane rotation is
// arithmetic on whole vectors at any dimension.
constexpr Index width = SliceLoops::tile_width;

void rotate(double* tile, const PlaneRotation& rotation, double sine) {
  double* first = tile + rotation.first * width;
  double* second = tile + rotation.second * width;
  const double cosine = rotation.cosine;
  for (Index i = 0; i < width; i += lanes) {
    const Lanes x = load(first + i);
    const Lanes y = load(second + i);
    store(first + i, cosine * x + sine * y);
    store(second + i, cosine * y - sine * x);
  }
}

void copy_rows(const double* from, Index from_stride, Index rows, Index cols, double* to,
               Index to_stride) {
  for (Index row = 0; row < rows; ++row, from += from_stride, to += to_stride) {
    if (cols == width) {
      for (Index i = 0; i < width; i += lanes) store(to + i, load(from + i));
    } else {
      std::copy_n(from, cols, to);
    }
  }
}

void project(Frame frame, const double* points, Index points_stride, Index count,
             double* projections, Index projections_stride, double* tile) {
  for (Index first = 0; first < count; first += width) {
    const Index size = std::min(width, count - first);
    if (size < width) std::fill_n(tile, frame.dim * width, 0.0);
    copy_transposed(points + first * points_stride, points_stride, size, frame.dim, tile, width);
    for (Index k = 0; k < frame.count; ++k) {
      rotate(tile, frame.rotations[k], frame.rotations[k].sine);
    }
    copy_rows(tile, width, frame.dim, size, projections + first, projections_stride);
  }
}

void lift(Frame frame, const double* projections, Index projections_stride, Index count,
          double* points, Index points_stride, double* tile) {
  for (Index first = 0; first < count; first += width) {
    const Index size = std::min(width, count - first);
    if (size < width) std::fill_n(tile, frame.dim * width, 0.0);
    copy_rows(projections + first, projections_stride, frame.dim, size, tile, width);
    for (Index k = frame.count - 1; k >= 0; --k) {
      rotate(tile, frame.rotations[k], -frame.rotations[k].sine);
    }
    copy_transposed(tile, width, frame.dim, size, points + first * points_stride, points_stride);
  }
}

MeanAndVariance moments(const double* values, Index count) {
  constexpr Index chains = 4;      // independent sums, to hide the latency of an addition
  const double shift = values[0];  // keeps the variance accurate far from the origin
  Lanes sums[chains] = {};
  Lanes squares[chains] = {};
  for (Index i = 0; i < count; i += chains * lanes) {
    for (Index k = 0; k < chains; ++k) {
      const Index first = std::min(i + k * lanes, count);
      const Lanes offset = load_some(values + first, std::min(lanes, count - first), shift) - shift;
      sums[k] += offset;
      squares[k] += offset * offset;
    }
  }
  const double mean = sum(sums[0] + sums[1] + sums[2] + sums[3]) / count;
  const double square = sum(squares[0] + squares[1] + squares[2] + squares[3]) / count;
  return {shift + mean, std::max(0.0, square - mean * mean)};
}

void sum_cells(Cells cells, const double* positions, const double* values, Index count,
               CellSums* sums) {
  using SmallInts [[gnu::vector_size(4 * lanes)]] = std::int32_t;
  constexpr Index terms_per_cell = sizeof(CellSums) / sizeof(double);
  constexpr Index copies = 4;  // so that neighbours in one cell do not wait for each other
  alignas(64) double tables[SliceLoops::most_cells + 2][copies][terms_per_cell];
  std::memset(tables, 0, (cells.count + 2) * sizeof tables[0]);

  const auto add = [&](Index i, Index size) {
    const Lanes place = (load_some(positions + i, size, 0) - cells.origin) * cells.per_unit;
    const Lanes clamped = min(max(place + 1, Lanes{}), broadcast(cells.count + 1));
    const auto slot = __builtin_convertvector(clamped, SmallInts);
    const Lanes t = place - max(__builtin_convertvector(slot, Lanes) - 1, Lanes{});
    const Lanes a = load_some(values + i, size, 0);
    const Lanes t2 = t * t;
    Lanes terms[terms_per_cell] = {broadcast(1), t, t2, t2 * t, t2 * t2, a, a * t, a * t2};
    for (Index term = 0; term < terms_per_cell; term += lanes) {
      transpose(terms + term);
      for (Index lane = 0; lane < size; ++lane) {
        double* total = tables[slot[lane]][lane % copies] + term;
        store(total, load(total) + terms[term + lane]);
      }
    }
  };
  Index i = 0;
  for (; i + lanes <= count; i += lanes) add(i, lanes);
  if (i < count) add(i, count - i);

  for (Index slot = 0; slot < cells.count + 2; ++slot) {
    auto& table = tables[slot];
    for (Index copy = 1; copy < copies; ++copy) {
      for (Index term = 0; term < terms_per_cell; ++term) table[0][term] += table[copy][term];
    }
    std::memcpy(&sums[slot], table[0], sizeof(CellSums));
  }
}

void evaluate_spline(Cells cells, const double* coefficients, const double* positions, Index count,
                     double* values) {
  constexpr Index group = 4;
  const auto evaluate = [&](const double* from, double* to) {
    Lanes place[group];
    Lanes total[group];
    for (Index k = 0; k < group; ++k) {
      place[k] = (load(from + k * lanes) - cells.origin) * cells.per_unit;
      total[k] = coefficients[0] + coefficients[1] * place[k];
    }
    for (Index knot = 0; knot <= cells.count; ++knot) {
      for (Index k = 0; k < group; ++k) {
        const Lanes past = max(place[k] - static_cast<double>(knot), Lanes{});
        total[k] += coefficients[knot + 2] * (past * past);
      }
    }
    for (Index k = 0; k < group; ++k) store(to + k * lanes, total[k]);
  };
  Index i = 0;
  for (; i + group * lanes <= count; i += group * lanes) evaluate(positions + i, values + i);
  if (i == count) return;
  double rest[group * lanes] = {};
  std::copy(positions + i, positions + count, rest);
  evaluate(rest, rest);
  std::copy_n(rest, count - i, values + i);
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

RADONFLOW_PROVIDE(SliceLoops, project, lift, moments, sum_cells, evaluate_spline, add_correlation)

}  // namespace radonflow::backend
