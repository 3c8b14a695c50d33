// A density that can be drawn from one coordinate after another,
//
//   q(x) = Π_j q_j,    q_j ∝ exp(f_j(x_j) + x_j Σ_{k<j} b_jk x_k),
//
// with each f_j of any shape. It is exact for Gaussians, for products and for chains of wells, and
// near it for other lattices, with all their modes. It is fitted from the last coordinate to the
// first, by regressing what the later q_j leave of each score. Where it is exact that has no noise.
#pragma once

#include "maps/map.hpp"

namespace radonflow {

class Cascade {
 public:
  Cascade() = default;

  /// In the coordinates of `map`. It reaches a little beyond the `points`, which need not be draws.
  Cascade(Map map, const Particles& points);

  /// It is normalised, and −∞ out of reach.
  [[nodiscard]] Vector log_density(const MatrixView& points) const;

  /// Turns standard normal rows into draws.
  [[nodiscard]] Matrix drawn(Matrix z) const;

  void persist(Archive& archive);

 private:
  class Conditional;

  Map map_;
  Vector centre_;
  Matrix nodes_, levels_;  // a row for each f_j, which is linear between its nodes
  Matrix couplings_;       // b
};

/// Copies of `draws`, with a few or many coordinates anywhere in the draws' range. The scores
/// there give the depths of wells relative to each other, which those at draws cannot.
Matrix smeared(const Matrix& draws, Index count, Random random);
constexpr Index smeared_points = 3072;  ///< enough of them

}  // namespace radonflow
