// The particles of one region under the default flow, in its map's coordinates. There the score is
// −z plus a small rest. Each particle keeps its rest between evaluations, so that steps cost no
// gradients.
//
// A flow would put the outermost particles at fixed quantiles, and so cut every tail off. Instead
// they are held at the pool's quantiles of random levels, as in a Latin hypercube.
#pragma once

#include "maps/map.hpp"
#include "sampler/moment_goals.hpp"
#include "sampler/outskirts.hpp"

namespace radonflow {

class Swarm {
 public:
  Swarm() = default;

  /// `start` and the region's weighted `draws` are in the coordinates of `map`.
  Swarm(Map map, Particles start, const Particles& draws, Random random);

  /// Takes the step of that `index`, at `warmth` times its natural size, and returns the size.
  double step(Flow& flow, Index index, double warmth, Random random);

  /// Gives the particles the means and covariances that the draws call for.
  void settle();

  /// A particle that has left the support goes back to where it was last evaluated.
  void evaluate(const Target& target);

  [[nodiscard]] const Particles& whitened() const { return particles_; }
  [[nodiscard]] const Map& map() const { return map_; }

  void persist(Archive& archive);

 private:
  Map map_;
  Marginals marginals_;
  MomentGoals goals_;
  Outskirts outskirts_;
  Particles particles_, evaluated_;
  Matrix velocity_;
};

}  // namespace radonflow
