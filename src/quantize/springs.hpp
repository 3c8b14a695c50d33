// Penalties that hold free points to what a kernel's discrepancy hardly sees.
#pragma once

#include "quantize/coordinates.hpp"

namespace radonflow::compression {

/// Holds n numbers near as many goals, rank by rank, and their mean and variance ten times as
/// firmly.
class RankSprings {
 public:
  RankSprings() = default;
  RankSprings(Vector goals, double stiffness);

  /// Returns the energy, and writes its gradient.
  double energy(const Vector& x, Vector& gradient) const;

 private:
  Vector goals_, weights_;  // by rank
  double moment_stiffness_ = 0;
};

/// Holds the points' products of pairs near those of the draws.
class ProductSprings {
 public:
  ProductSprings(const Draws& draws, const Coordinates& coordinates, double stiffness);

  /// Returns the energy, and adds its gradient.
  double add_energy(const Matrix& points, Matrix& gradient) const;

 private:
  Matrix goals_, stiffnesses_;
};

}  // namespace radonflow::compression
