// Where it makes sense to look for other regions, given the first.
#pragma once

#include "search/atlas.hpp"

namespace radonflow {

struct Terrain {
  /// A coordinate that users never see is a logarithm or a logit, where a few units are a long way.
  /// Far out a model can also be very slow, as an ODE is with rates of e²⁰. So no point goes
  /// further than this in one of them from a point that is known to be sensible.
  static constexpr double hidden_stride = 2;

  Whitening shape;  ///< of the first region
  Vector centre;    ///< likewise
  Vector origin;    ///< where the chains started, on average
  double usual_level = 0;
  Vector hidden;        ///< 1 for each such coordinate, else 0
  Vector lower, upper;  ///< where points may be put down
  Vector flat;          ///< 1 for each coordinate along which the first region is a plateau

  Terrain() = default;
  Terrain(const Target& target, const Chart& first, const Matrix& starts);

  /// Looks for a plateau: a bounded parameter on which the density does not depend where the
  /// `chains` are, but does elsewhere, as when its bounds are far too wide.
  void find_plateau(const Target& target, const Particles& chains, Random random);
  static constexpr Index plateau_cost = 96;
  [[nodiscard]] bool has_plateau() const { return flat.sum() > 0; }

  /// Widens the range to the surroundings of a point that is known to be sensible.
  void include(const VectorView& point);

  /// Points far and wide, on the first region's scale or on the target's own.
  [[nodiscard]] Matrix scatter(Index count, Random random) const;

  /// Whether no coordinate differs by so many of the first region's widths.
  [[nodiscard]] bool are_near(const VectorView& a, const VectorView& b, double widths) const {
    return ((a - b).array().abs() < widths * shape.scale().array()).all();
  }

  /// The share of a move that keeps to the hidden stride.
  [[nodiscard]] double sensible_share(const VectorView& move) const;
  [[nodiscard]] Matrix clamped(Matrix points) const;

  void persist(Archive& archive);
};

}  // namespace radonflow
