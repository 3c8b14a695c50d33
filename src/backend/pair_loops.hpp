// The inner loops of pair sums. Points come in blocks of `block`, stored one coordinate after
// another. A tile holds a number for each pair of two blocks, with that of (x_i, y_j) at
// j·block + i. Only the first `count` points y_j matter.
#pragma once

#include <cstddef>

#include "backend/profiles.hpp"

namespace radonflow::backend {

struct PairLoops {
  using Index = std::ptrdiff_t;
  static constexpr Index block = 32;

  struct alignas(64) Tile {
    double at[block * block];
  };

  /// A slope is the factor of x − y in a gradient, and zero for a coincident pair.
  struct Tiles {
    Tile r2, kernel, slope, stein, stein_slope;
  };

  struct Blocks {
    const double *x, *y;
    Index dim, count;
  };

  void (*distances)(const Blocks& blocks, Tile& r2);

  /// From `r2`, fills `kernel`, and `slope` on request.
  void (*kernels)(const Profile& profile, Index count, bool slopes, Tiles& tiles);

  /// Fills `r2` and `stein`, and all the rest on request.
  void (*stein_kernels)(const Profile& profile, const Blocks& points, const Blocks& scores,
                        bool slopes, Tiles& tiles);

  /// sums[c][i] += Σ_j tile[j][i] · values[c][j], for blocks of `width` columns c.
  void (*accumulate)(const Tile& tile, Index count, const double* values, Index width,
                     double* sums);

  void (*transpose)(const Tile& tile, Tile& result);

  /// Copies the entries from `low` to `high` inclusive to the front of `kept`, which needs room for
  /// a whole tile.
  struct Counts {
    Index below, kept;
  };
  Counts (*filter)(const Tile& tile, Index count, double low, double high, double* kept);
};

}  // namespace radonflow::backend
