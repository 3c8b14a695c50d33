// The two ways to fill a tile of squared distances: see backend/distances.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "backend/pair_loops.hpp"
#include "backend/simd/lanes.hpp"

namespace radonflow::backend::tile_loops {

using Tile = PairLoops::Tile;
constexpr Index block = PairLoops::block;

// Loops hold `height` vectors of i by a few j or c in registers. AVX-512 has twice as many.
constexpr Index height = lanes == 8 ? 4 : 2, width = 4;

/// Sets each pair's entry to start(i, j), and then lets add_terms(sums, x, y) add `step`
/// coordinates at a time. Coordinates come in runs that stay in the first cache.
template <Index step, class Start, class AddTerms>
[[gnu::always_inline]] inline void sum_over_coordinates(const PairLoops::Blocks& blocks, Tile& tile,
                                                        const Start& start,
                                                        const AddTerms& add_terms) {
  constexpr Index run = 60;
  for (Index k = 0; k < blocks.dim; k += run) {
    for (Index i = 0; i < block; i += height * lanes) {
      for (Index j = 0; j < blocks.count; j += width) {
        Lanes sums[width][height];
        const auto for_each_sum = [&](const auto& body) __attribute__((always_inline)) {
#pragma GCC unroll 16
          for (Index s = 0; s < width * height; ++s) {
            body(sums[s / height][s % height], i + s % height * lanes, j + s / height);
          }
        };
        if (k == 0) {
          for_each_sum([&](Lanes& sum, Index row, Index col) { sum = start(row, col); });
        } else {
          for_each_sum(
              [&](Lanes& sum, Index row, Index col) { sum = load(tile.at + col * block + row); });
        }
        const double *x = blocks.x + k * block + i, *y = blocks.y + k * block + j;
        Index left = std::min(run, blocks.dim - k);
        // Each pass asks for its share of the next run, or else of the next block.
        const double* ahead =
            (j < block / 2 ? blocks.y : blocks.x) + (k + left) * block + j % 16 * 2;
        do {
          for (Index t = 0; t < step; ++t, ahead += block) __builtin_prefetch(ahead, 0, 2);
          add_terms(sums, x, y);
          x += step * block;
          y += step * block;
        } while ((left -= step) > 0);
        for_each_sum(
            [&](Lanes& sum, Index row, Index col) { store(tile.at + col * block + row, sum); });
      }
    }
  }
}

inline void distances(const PairLoops::Blocks& blocks, Tile& r2) {
  const auto add_squares = [](auto& sums, const double* x, const double* y) {
    for (Index a = 0; a < width; ++a) {
      for (Index h = 0; h < height; ++h) {
        const Lanes z = load(x + h * lanes) - y[a];
        sums[a][h] += z * z;
      }
    }
  };
  sum_over_coordinates<1>(
      blocks, r2, [](Index, Index) { return Lanes{}; }, add_squares);
}

// An expanded point is u = √2 (x − centre), padded to whole triples, and then two more numbers:
// h = |u|²/2 + Σ u₀u₁ over its triples, and |u|²/2. By Winograd's identity (1968),
//
//     |x − y|² = h(u) + h(v) − Σ [(u₀ + v₁)(u₁ + v₀) + u₂v₂].
//
// Three coordinates cost two additions and two multiply-adds, where differences cost three of each.
inline void expand(const double* points, const double* centre, Index dim, double* expanded) {
  const Index padded = PairLoops::expanded_width(dim) - 2;
  for (Index i = 0; i < block; i += lanes) {
    Lanes squares{}, products{};
    for (Index k = 0; k < padded; k += 3) {
      Lanes u[3] = {};
      for (Index t = 0; t < 3; ++t) {
        if (k + t < dim)
          u[t] = std::numbers::sqrt2 * (load(points + (k + t) * block + i) - centre[k + t]);
        store(expanded + (k + t) * block + i, u[t]);
      }
      squares += u[0] * u[0] + u[1] * u[1] + u[2] * u[2];
      products += u[0] * u[1];
    }
    store(expanded + padded * block + i, squares / 2 + products);
    store(expanded + (padded + 1) * block + i, squares / 2);
  }
}

inline bool expanded_distances(const PairLoops::Blocks& blocks, double slack, Tile& r2) {
  const Index end = (PairLoops::expanded_width(blocks.dim) - 2) * block;
  const auto add_triple =
      [](auto& sums, const double* u, const double* v) __attribute__((always_inline)) {
    for (Index a = 0; a < width; ++a) {
      for (Index h = 0; h < height; ++h) {
        sums[a][h] -= (load(u + h * lanes) + v[block + a]) * (load(u + block + h * lanes) + v[a]);
        sums[a][h] -= load(u + 2 * block + h * lanes) * v[2 * block + a];
      }
    }
  };
  const auto start = [&](Index i, Index j) { return load(blocks.x + end + i) + blocks.y[end + j]; };
  sum_over_coordinates<3>(blocks, r2, start, add_triple);

  // A close pair's points are about equally far from the centre, so one radius tells for both.
  Lanes nearest[block / lanes], too_close{};
  std::fill_n(nearest, block / lanes, broadcast(HUGE_VAL));
  for (Index j = 0; j < blocks.count; ++j) {
    for (Index v = 0; v < block / lanes; ++v)
      nearest[v] = min(nearest[v], load(r2.at + j * block + v * lanes));
  }
  for (Index v = 0; v < block / lanes; ++v) {
    const Lanes radius2 = load(blocks.x + end + block + v * lanes);
    too_close = 16 * (nearest[v] + slack) > radius2 ? too_close : 1;
  }
  return sum(too_close) == 0;
}

}  // namespace radonflow::backend::tile_loops
