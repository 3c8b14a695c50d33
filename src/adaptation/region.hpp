// What the warm-up knows of one region of the target: where chains stand in it, and how to move.
#pragma once

#include "maps/map.hpp"
#include "mcmc/ensemble.hpp"

namespace radonflow {

struct Region {
  Particles chains;  ///< in the target's coordinates
  Map map;
  Whitening affine;  ///< the best affine map, which stays tame far from the draws
  Tuning tuning;

  double slowest_time = 1;  ///< transitions for each independent draw
  double leaps = 1;         ///< gradients for each transition
  bool is_mixed = false;
  bool is_walled = false;
  double tail_odds = 0;  ///< of the tilts for drawing, if the map may fit some scale's tail poorly

  /// Where chains stood when they were left behind, or were found to lie in another region.
  Matrix strays;

  /// What the chains need while they draw. Hard tails are visited seldom and for long, so without
  /// tilts a run would mostly find them too light.
  [[nodiscard]] Tilts drawing_tilts() const;

  /// Replaces the chains that are not `kept` by copies of those that are, and notes them as strays.
  /// Returns the row that each chain came from.
  std::vector<Index> replace_chains(const std::vector<bool>& kept);

  void persist(Archive& archive);
};

/// A Gaussian's log density at a draw is seldom this far below the median.
inline double usual_fall(Index dim) { return 8 + 2 * std::sqrt(dim); }

/// Whether each chain's log density is near the others'. A straggler's lies further below the
/// median than their spread, or that of a Gaussian in `dim` dimensions, explains.
std::vector<bool> near_the_rest(const Vector& log_density, Index dim);

inline Index count_of(const std::vector<bool>& flags) {
  return std::count(flags.begin(), flags.end(), true);
}

}  // namespace radonflow
