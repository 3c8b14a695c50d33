// Sequential Monte Carlo (Del Moral, Doucet and Jasra, 2006) from a wide Gaussian q to the target
// p, through q^(1−β) p^β. It follows mass and not height, so it finds what climbs cannot: a basin
// at the edge of a plateau, and the best of very many local optima. Its particles are only leads.
#pragma once

#include "adaptation/region.hpp"

namespace radonflow {

class Tempering {
 public:
  Tempering() = default;

  /// `centre` and `scale` are those of q.
  Tempering(Vector centre, Vector scale, Index particles);

  /// One transition of every particle, or a rise in β. Returns false once it has reached the
  /// target, or can go no further.
  bool step(const Target& target, const Budget& budget, Random random);

  /// With the target's own log density and score.
  [[nodiscard]] const Particles& particles() const { return particles_; }

  /// A few of the particles from each temperature.
  [[nodiscard]] const Matrix& keepsakes() const { return keepsakes_; }

  void persist(Archive& archive);

 private:
  bool cool(Random random);
  void move(const Target& target, Random random);

  Vector centre_, scale_;
  Index count_ = 0;
  double beta_ = 0, step_size_ = 0.5;
  Index temperatures_ = 0, moves_left_ = 0;
  Particles particles_;
  Whitening shape_;
  Matrix keepsakes_;
};

}  // namespace radonflow
