// The bijection from the coordinates z in which chains and flows work to the target's own: a
// radial stretch, a whitening and a triangular map, any of which may be the identity. Under a good
// one the target is near N(0, I).
#pragma once

#include "maps/radial.hpp"
#include "maps/triangular.hpp"
#include "maps/whitening.hpp"
#include "radonflow/flow.hpp"

namespace radonflow {

class Map {
 public:
  /// The identity.
  Map() = default;
  explicit Map(Whitening whitening, Triangular triangular = {}, Radial radial = {})
      : radial_(radial), whitening_(std::move(whitening)), triangular_(std::move(triangular)) {}

  [[nodiscard]] bool is_affine() const {
    return triangular_.is_identity() && radial_.is_identity();
  }

  [[nodiscard]] std::vector<Index> scales(double least_slope = Triangular::telling_slope) const {
    return triangular_.scales(least_slope);
  }

  [[nodiscard]] const Triangular& triangular() const { return triangular_; }

  /// The scores and the log density may be empty.
  [[nodiscard]] Particles from_target(Particles x) const;
  [[nodiscard]] Particles to_target(Particles z) const;

  [[nodiscard]] Matrix points_from_target(const MatrixView& x) const;
  [[nodiscard]] Matrix points_to_target(const MatrixView& z) const;
  void points_to_target(const MatrixView& z, const MatrixSpan& x) const;

  /// Evaluates `target` at z, Jacobian included.
  void evaluate(const Target& target, const MatrixView& z, VectorSpan log_density,
                MatrixSpan scores) const;

  /// The log density at each x of the image of N(0, I), less the constant of the dimension.
  [[nodiscard]] Vector log_approximation(const MatrixView& x) const;

  /// The mean of |score in z + z| over draws in the target's coordinates. Zero is a perfect fit.
  [[nodiscard]] double misfit(const Particles& draws) const;

  /// Where the target's coordinates point at z = 0. Empty if they are many, or lie near the axes.
  [[nodiscard]] Marginals marginals(Index dim) const;

  void persist(Archive& archive);

 private:
  Radial radial_;
  Whitening whitening_;
  Triangular triangular_;
};

/// A target as seen in a map's coordinates.
class TargetIn final : public Target {
 public:
  TargetIn(const Map& map, const Target& target)
      : Target(target.dim()), map_(map), target_(target) {}

  void evaluate(const MatrixView& points, VectorSpan log_density,
                MatrixSpan scores) const override {
    map_.evaluate(target_, points, log_density, scores);
  }

 private:
  const Map& map_;
  const Target& target_;
};

}  // namespace radonflow
