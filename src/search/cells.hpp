// With several regions, space is cut into one cell for each: a point belongs to the region whose
// Gaussian approximation is highest there. Each ensemble samples its own cell, and the cells'
// masses come from bridge sampling. Any cut gives the right total, so a false region only costs
// time.
#pragma once

#include "adaptation/region.hpp"

namespace radonflow {

class Cells {
 public:
  Cells() = default;
  explicit Cells(const std::vector<Region>& regions);

  void add(const Region& region);

  /// The log density that the approximations predict at each point of the target's coordinates.
  [[nodiscard]] Vector predict(const MatrixView& points) const;

  /// As the approximations have it.
  [[nodiscard]] double rough_share(Index cell) const;

  /// Whether each point, in the target's coordinates, lies in `cell`.
  [[nodiscard]] std::vector<bool> contains(Index cell, const MatrixView& points) const;

  void persist(Archive& archive);

 private:
  [[nodiscard]] Vector predict(Index cell, const MatrixView& points) const;

  std::vector<Map> approximations_;
  std::vector<double> log_masses_;
};

/// A target that is zero outside one cell.
class TargetInCell final : public Target {
 public:
  TargetInCell(const Target& target, const Cells& cells, Index cell)
      : Target(target.dim()), target_(target), cells_(cells), cell_(cell) {}

  void evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const override;
  [[nodiscard]] Matrix constrain(const MatrixView& points) const override {
    return target_.constrain(points);
  }

 private:
  const Target& target_;
  const Cells& cells_;
  Index cell_;
};

struct Mass {
  double log_value, log_variance;  ///< log ∫π, and the variance of that estimate
};

/// Meng and Wong's (1996) optimal bridge between a region's draws and N(0, I), both in its map's
/// coordinates, as `target` is. It takes a gradient for each draw.
Mass bridge_mass(const Target& target, const Particles& draws, Index chains, Random random);

}  // namespace radonflow
