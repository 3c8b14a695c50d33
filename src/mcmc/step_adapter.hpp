// Finds the step size at which a given share of trajectories is rejected. That share goes as the
// square of the step. The gain falls only when the error changes sign (Kesten, 1958), so a step
// that is far off gets there quickly, and one that is right settles.
#pragma once

#include <algorithm>
#include <cmath>

#include "radonflow/archive.hpp"

namespace radonflow {

class StepAdapter {
 public:
  StepAdapter() = default;
  explicit StepAdapter(double goal) : goal_(goal) {}

  /// The factor for the step, given the mean chance of rejection over a few trajectories.
  double factor(double rejected) {
    const double error = std::max(steepest_fall, 1 - rejected / goal_);
    turns_ += error * last_error_ < 0;
    last_error_ = error;
    return std::exp(error / (2 + turns_));
  }

  void persist(Archive& archive) {
    archive("goal", goal_);
    archive("last_error", last_error_);
    archive("turns", turns_);
  }

 private:
  static constexpr double steepest_fall = -2;

  double goal_ = 1, last_error_ = 0;
  Index turns_ = 0;
};

}  // namespace radonflow
