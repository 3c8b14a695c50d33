// The coordinates z in which chains and flows work: a whitening after any rescalings.
#pragma once

#include "radonflow/target.hpp"
#include "warmup/rescaling.hpp"
#include "warmup/whitening.hpp"

namespace radonflow {

class Coordinates {
 public:
  Coordinates() = default;
  explicit Coordinates(Index dim) : whitening_(dim) {}

  /// Both take draws in the target's coordinates.
  void fit_affine(const Particles& draws, bool walled);
  void fit(Particles draws, bool walled);
  void prefer_dense() { whitening_.prefer_dense(); }

  [[nodiscard]] Particles from_target(Particles x) const;  ///< scores may be empty
  [[nodiscard]] Particles to_target(Particles z) const;
  [[nodiscard]] Matrix points_from_target(const MatrixView& x) const;
  [[nodiscard]] Matrix points_to_target(const MatrixView& z) const;
  void points_to_target(const MatrixView& z, const MatrixSpan& x) const;

  /// The log density at each x of N(0, I) in these coordinates, up to a constant of the dimension.
  [[nodiscard]] Vector log_approximation(const MatrixView& x) const;

  /// Evaluates `target` at z, Jacobian included.
  void evaluate(const Target& target, const MatrixView& z, VectorSpan log_density,
                MatrixSpan scores) const;

  [[nodiscard]] Marginals marginals() const { return whitening_.marginals(); }
  [[nodiscard]] Matrix along_marginals(const MatrixView& rows) const {
    return whitening_.along_marginals(rows);
  }

  /// The coordinates whose width typically changes by a factor of two or more with their drivers.
  [[nodiscard]] std::vector<Index> strongly_rescaled() const;

  [[nodiscard]] Coordinates affine_part() const;
  [[nodiscard]] double log_determinant() const { return whitening_.log_determinant(); }

  void persist(Archive& archive);

 private:
  std::vector<Rescaling> rescalings_;
  Whitening whitening_;
};

/// A target as seen in some coordinates.
class TargetIn final : public Target {
 public:
  TargetIn(const Coordinates& coordinates, const Target& target)
      : Target(target.dim()), coordinates_(coordinates), target_(target) {}

  void evaluate(const MatrixView& points, VectorSpan log_density,
                MatrixSpan scores) const override {
    coordinates_.evaluate(target_, points, log_density, scores);
  }

 private:
  const Coordinates& coordinates_;
  const Target& target_;
};

}  // namespace radonflow
