// A map that has not seen a funnel's neck keeps the chains out of it, and so confirms itself.
// Probes go there on purpose. Each is a draw with one scale moved into a tail, and the other
// coordinates then drawn anew given that scale, by Newton steps. So they show both the neck's shape
// and its mass.
#pragma once

#include "maps/map.hpp"
#include "mcmc/budget.hpp"
#include "mcmc/trace.hpp"

namespace radonflow {

struct TailProbes {
  Particles points;  ///< in the target's coordinates
  Vector falls;      ///< of the log density in the map's coordinates, from the draw that each was

  /// Whether `map` fits those that hold any mass nearly as well as it fits `draws`.
  [[nodiscard]] bool are_fitted_by(const Map& map, const Particles& draws) const;
};

/// The most gradients that `probe_tails` takes for each probe.
constexpr Index probe_cost = 3;

/// From the first `share` of the draws. Probes where the target has no mass are left out.
TailProbes probe_tails(const Particles& draws, double share, const Map& map, const Target& target,
                       Random random);

/// Chains that cannot enter a neck look best of all. This tells whether a scale's tail has far
/// fewer draws than probes show to be its due.
bool misses_a_tail(const Trace& trace, const Map& map, const Target& target, const Budget& budget);

}  // namespace radonflow
