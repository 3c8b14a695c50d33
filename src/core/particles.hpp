// Handling sets of evaluated points.
#pragma once

#include <vector>

#include "radonflow/solver.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

/// Equally weighted particles at `points`, with the target's log density and score.
Particles evaluated(const Target& target, Matrix points);

Particles rows_of(const Particles& particles, const std::vector<Index>& rows);
void copy_row(const Particles& from, Index row, Particles& to, Index to_row);
void append(Particles& particles, Particles more);
void append_rows(Matrix& matrix, const MatrixView& rows);

/// Adds to `velocity` the noise that makes a step x + step_size · v a diffusion.
void add_noise(MatrixSpan velocity, double diffusion, double step_size, Random random);

/// A user's target as solvers see it: it counts each point, ignores the score where the density is
/// zero, and makes the log density NaN wherever anything else is not finite.
class CountedTarget final : public Target {
 public:
  CountedTarget(const Target& target, Index& count)
      : Target(target.dim()), target_(target), count_(count) {}

  void evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const override;
  [[nodiscard]] Matrix constrain(const MatrixView& points) const override {
    return target_.constrain(points);
  }
  [[nodiscard]] Matrix starting_points(Index count, Random random) const override {
    return target_.starting_points(count, random);
  }

 private:
  const Target& target_;
  Index& count_;
};

/// Throws, naming the step and the particle, if a log density from a CountedTarget is NaN.
void require_defined(const Particles& particles, Index step);

/// "the point (1.5, −2, …)", for messages.
std::string describe_point(const VectorView& point);

}  // namespace radonflow
