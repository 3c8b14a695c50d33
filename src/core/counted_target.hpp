#pragma once

#include <limits>
#include <stdexcept>

#include "radonflow/target.hpp"

namespace radonflow {

struct OutOfGradients : std::invalid_argument {
  OutOfGradients() : std::invalid_argument("max_gradients is too small for any answer") {}
};

/// A user's target as solvers see it. It adds each point to `count`, and throws `OutOfGradients` in
/// place of a batch that would take that past `limit`. It ignores the score where the density is
/// zero, and makes the log density NaN wherever anything else is not finite.
class CountedTarget final : public Target {
 public:
  CountedTarget(const Target& target, Index& count, Index limit = std::numeric_limits<Index>::max())
      : Target(target.dim()), target_(target), count_(count), limit_(limit) {}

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
  Index limit_;
};

/// Calls `work(target)`, which a run can do without, and gives up once it needs over `allowance`.
/// Returns whether it was finished.
template <class Work>
bool try_within(Index allowance, const Target& target, Work work) {
  Index spent = 0;
  try {
    work(CountedTarget(target, spent, allowance));
  } catch (const OutOfGradients&) {
    return false;
  }
  return true;
}

}  // namespace radonflow
