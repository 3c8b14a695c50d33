// Sends chains into the tails of some coordinates far more often than their mass would. It is
// simulated tempering (Marinari and Parisi, 1992) over exponential tilts: before each transition a
// chain draws one, or none, given its place, and then moves in the target times exp(shift · z_k).
// That turns N(0, I) into a shifted N(0, I), so the integrator stays exact for it. The transitions
// made with no tilt are a Markov chain on the target itself.
#pragma once

#include <vector>

#include "radonflow/archive.hpp"
#include "radonflow/random.hpp"

namespace radonflow {

struct Tilt {
  Index coordinate = 0;
  double shift = 0;
  double odds = 0;  ///< against no tilt, were the target N(0, I)

  [[nodiscard]] bool acts_at(double z) const;
  [[nodiscard]] double log_factor(double z) const;

  void persist(Archive& archive);
};

using Tilts = std::vector<Tilt>;

/// Both tails of each coordinate that has a weight, with odds in those ratios and this sum. If the
/// weights sum to under 1, the odds are that much smaller.
Tilts tilts_of(const Vector& weights, double total_odds);

/// The place of one, drawn given the point z, or −1 for none.
Index draw_tilt(const Tilts& tilts, const double* z, Random& random);

}  // namespace radonflow
