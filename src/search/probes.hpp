// Looks around the first region for what climbs from random starts would miss.
#pragma once

#include "search/sketch.hpp"
#include "search/terrain.hpp"

namespace radonflow {

struct Sightings {
  Matrix starts;              ///< for climbs
  std::optional<Lead> shell;  ///< a wider region around the first
};

/// Walks outwards along rays, and notes where the density rises again. Along a ray in a random
/// direction it follows p rᵈ, the mass for each factor in the radius r. That has a second peak
/// where a wider region surrounds the first, though no valley parts them.
Sightings walk_rays(const Target& target, const Terrain& terrain, const Budget& budget,
                    Random random);

/// In a few dimensions, some of the points just outside the first region can fall on the foot of a
/// narrow neighbour. Returns those with the oddest scores, as starts for climbs, or where the first
/// chart is exact those at which it leaves most over.
Matrix screen_the_outskirts(const Target& target, const Terrain& terrain, const Atlas& known,
                            const Budget& budget, Random random);

/// In one or two dimensions, points can cover the space. A spike that is a share s as wide as the
/// first region rises above its tail within an angle of about s, at any distance. So the points lie
/// on a spiral whose steps grow with r. A spike shows where the change in log density
/// between neighbours is not the integral of their scores.
class Sweep {
 public:
  Sweep() = default;

  /// Takes at most `allowed` gradients in all, and none in more than two dimensions.
  Sweep(Index dim, Index allowed);

  [[nodiscard]] bool finished() const { return done_ >= count_; }
  [[nodiscard]] Index cost() const;  ///< of the next step

  /// One stretch of the spiral. The last returns the roughest places, as starts for climbs.
  Matrix step(const Target& target, const Terrain& terrain);

  void persist(Archive& archive);

 private:
  [[nodiscard]] Vector whitened_point(Index i, Index dim) const;

  Index count_ = 0, done_ = 0;
  Matrix rough_;  // a row ends with its roughness
};

}  // namespace radonflow
