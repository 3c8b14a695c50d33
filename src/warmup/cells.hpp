// With several basins, space is cut into one cell for each: a point belongs to the basin whose
// Gaussian approximation is highest there. Each ensemble samples its own cell, and the cells'
// masses come from bridge sampling. Any cut gives the right total, so a false basin only costs
// time.
#pragma once

#include "warmup/basin.hpp"

namespace radonflow {

/// log ∫π over a basin, were it the Gaussian that its coordinates suggest. Up to a shared constant.
double rough_log_mass(const Basin& basin);

class Cells {
 public:
  Cells() = default;
  explicit Cells(const std::vector<Basin>& basins);

  /// The log density that the approximations predict at each point of the target's coordinates.
  [[nodiscard]] Vector predict(const MatrixView& points) const;

  /// Whether each point, in the target's coordinates, lies in `cell`.
  [[nodiscard]] std::vector<bool> contains(Index cell, const MatrixView& points) const;

  void persist(Archive& archive);

 private:
  [[nodiscard]] Vector predict(Index cell, const MatrixView& points) const;

  std::vector<Coordinates> approximations_;
  std::vector<double> log_masses_;
};

/// A target that is zero outside one cell.
class TargetInCell final : public Target {
 public:
  TargetInCell(const Target& target, const Cells& cells, Index cell)
      : Target(target.dim()), target_(target), cells_(cells), cell_(cell) {}

  void evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const override;

 private:
  const Target& target_;
  const Cells& cells_;
  Index cell_;
};

struct Mass {
  double log_value, log_variance;  ///< log ∫π, and the variance of that estimate
};

/// Meng and Wong's (1996) optimal bridge between a basin's pool and N(0, I) in its coordinates.
Mass bridge_mass(const Target& target, const Basin& basin, Random random);

}  // namespace radonflow
