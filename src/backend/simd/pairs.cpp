#include <algorithm>

#include "backend/dispatch.hpp"
#include "backend/simd/elementary.hpp"
#include "backend/simd/transpose.hpp"

// After the functions of Lanes, which the kernels' formulas call.
#include "backend/pair_loops.hpp"

namespace radonflow::backend {
namespace {

using Tiles = PairLoops::Tiles;
using Blocks = PairLoops::Blocks;
using Form = Profile::Form;
using Tile = PairLoops::Tile;
constexpr Index block = PairLoops::block;

// Loops hold `height` vectors of i by a few j or c in registers. AVX-512 has twice as many.
constexpr Index height = lanes == 8 ? 4 : 2, width = 4;

// Differences of coordinates are exact for close points wherever they lie. Coordinates come in runs
// that stay in the first cache.
void distances(const Blocks& blocks, Tile& r2) {
  constexpr Index run = 60;
  for (Index k = 0; k < blocks.dim; k += run) {
    const Index end = std::min(k + run, blocks.dim);
    for (Index i = 0; i < block; i += height * lanes) {
      for (Index j = 0; j < blocks.count; j += width) {
        const auto place = [&](Index s) {
          return r2.at + (j + s / height) * block + i + s % height * lanes;
        };
        Lanes sums[width * height];
#pragma GCC unroll 16
        for (Index s = 0; s < width * height; ++s) sums[s] = k == 0 ? Lanes{} : load(place(s));
        // Each pass asks for its share of the next run, or else of the next block.
        const double* ahead = (j < block / 2 ? blocks.y : blocks.x) + end * block + j % 16 * 2;
        const double *x = blocks.x + k * block + i, *y = blocks.y + k * block + j;
        Index left = end - k;
        do {
          __builtin_prefetch(ahead, 0, 2);
#pragma GCC unroll 16
          for (Index s = 0; s < width * height; ++s) {
            const Lanes z = load(x + s % height * lanes) - y[s / height];
            sums[s] += z * z;
          }
          x += block;
          y += block;
          ahead += block;
        } while (--left > 0);
#pragma GCC unroll 16
        for (Index s = 0; s < width * height; ++s) store(place(s), sums[s]);
      }
    }
  }
}

// Leaves the pairs' `scores` in the tile `stein`, and their `divergence` in `stein_slope`.
void stein_pairs(const Blocks& blocks, const Blocks& scores, Tiles& tiles) {
  constexpr Index tall = height / 2, across = lanes == 8 ? 4 : 2;
  for (Index i = 0; i < block; i += tall * lanes) {
    for (Index j = 0; j < blocks.count; j += across) {
      SteinPair<Lanes> pairs[across][tall] = {};
      Index k = 0;
      do {
        for (Index a = 0; a < across; ++a) {
          for (Index h = 0; h < tall; ++h) {
            const Lanes z = load(blocks.x + k + i + h * lanes) - blocks.y[k + j + a];
            const Lanes score = load(scores.x + k + i + h * lanes);
            const double other_score = scores.y[k + j + a];
            pairs[a][h].r2 += z * z;
            pairs[a][h].scores += score * other_score;
            pairs[a][h].divergence += z * (score - other_score);
          }
        }
      } while ((k += block) < blocks.dim * block);
      for (Index a = 0; a < across; ++a) {
        for (Index h = 0; h < tall; ++h) {
          const Index at = (j + a) * block + i + h * lanes;
          store(tiles.r2.at + at, pairs[a][h].r2);
          store(tiles.stein.at + at, pairs[a][h].scores);
          store(tiles.stein_slope.at + at,
                pairs[a][h].divergence + static_cast<double>(blocks.dim));
        }
      }
    }
  }
}

template <Form form, bool stein, bool slopes>
void apply(const Profile profile, Index count, Tiles& tiles) {
  for (Index at = 0; at < count * block; at += lanes) {
    const Lanes r2 = load(tiles.r2.at + at);
    const Derivatives<Lanes> phi = derivatives<form>(profile, r2);
    if (slopes || !stein) store(tiles.kernel.at + at, phi.value);
    if (slopes) store(tiles.slope.at + at, r2 == 0 ? Lanes{} : phi.first * profile.inverse_b2);
    if (!stein) continue;
    const SteinPair<Lanes> pair{r2, load(tiles.stein.at + at), load(tiles.stein_slope.at + at)};
    store(tiles.stein.at + at, stein_kernel(phi, pair, profile.inverse_b2));
    if (!slopes) continue;
    store(tiles.stein_slope.at + at,
          r2 == 0 ? Lanes{} : stein_slope(phi, pair, profile.inverse_b2));
  }
}

template <bool stein, int form = 0>
void apply_form(const Profile& profile, Index count, bool slopes, Tiles& tiles) {
  if (profile.form == Form{form}) {
    (slopes ? apply<Form{form}, stein, true> : apply<Form{form}, stein, false>)(profile, count,
                                                                                tiles);
  } else if constexpr (Form{form} != Form::mixture) {
    apply_form<stein, form + 1>(profile, count, slopes, tiles);
  }
}

void stein_kernels(const Profile& profile, const Blocks& points, const Blocks& scores, bool slopes,
                   Tiles& tiles) {
  stein_pairs(points, scores, tiles);
  apply_form<true>(profile, points.count, slopes, tiles);
}

template <Index across>
void accumulate_columns(const Tile& tile, Index count, const double* values, double* sums) {
  for (Index i = 0; i < block; i += height * lanes) {
    Lanes parts[across][height] = {};
    Index j = 0;
    do {
      for (Index a = 0; a < across; ++a) {
        for (Index h = 0; h < height; ++h) {
          parts[a][h] += load(tile.at + j * block + i + h * lanes) * values[a * block + j];
        }
      }
    } while (++j < count);
    for (Index a = 0; a < across; ++a) {
      for (Index h = 0; h < height; ++h) {
        double* sum = sums + a * block + i + h * lanes;
        store(sum, load(sum) + parts[a][h]);
      }
    }
  }
}

void accumulate(const Tile& tile, Index count, const double* values, Index width, double* sums) {
  static constexpr decltype(&accumulate_columns<1>) loops[] = {
      accumulate_columns<1>, accumulate_columns<2>, accumulate_columns<3>, accumulate_columns<4>,
      accumulate_columns<5>};
  for (Index c = 0; c < width;) {
    const Index across = width - c > 5 ? 4 : width - c;
    loops[across - 1](tile, count, values + c * block, sums + c * block);
    c += across;
  }
}

void transpose_tile(const Tile& tile, Tile& result) {
  copy_transposed(tile.at, block, block, block, result.at, block);
}

PairLoops::Counts filter(const Tile& tile, Index count, double low, double high, double* kept) {
  PairLoops::Counts counts{};
#ifdef __AVX512F__
  for (Index at = 0; at < count * block; at += lanes) {
    const Lanes values = load(tile.at + at);
    const __mmask8 reached = _mm512_cmp_pd_mask(values, broadcast(low), _CMP_NLT_UQ);
    const __mmask8 inside = _mm512_mask_cmp_pd_mask(reached, values, broadcast(high), _CMP_LE_OQ);
    store(kept + counts.kept, _mm512_maskz_compress_pd(inside, values));
    counts.below += lanes - __builtin_popcount(reached);
    counts.kept += __builtin_popcount(inside);
  }
#else
  for (Index at = 0; at < count * block; at += block) {
    IntLanes below{}, within{};  // a true comparison is −1
    for (Index i = at; i < at + block; i += lanes) {
      below -= load(tile.at + i) < low;
      within -= load(tile.at + i) <= high;
    }
    Index inside = 0;
    for (Index lane = 0; lane < lanes; ++lane) {
      counts.below += below[lane];
      inside += within[lane] - below[lane];
    }
    for (Index i = at; inside > 0 && i < at + block; ++i) {
      kept[counts.kept] = tile.at[i];
      counts.kept += (tile.at[i] >= low) & (tile.at[i] <= high);
    }
  }
#endif
  return counts;
}

}  // namespace

RADONFLOW_PROVIDE(PairLoops, distances, apply_form<false>, stein_kernels, accumulate,
                  transpose_tile, filter)

}  // namespace radonflow::backend
