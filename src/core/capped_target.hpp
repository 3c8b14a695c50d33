// The last guard of a cap on gradients. Work that cannot tell its cost beforehand runs behind it.
#pragma once

#include <stdexcept>

#include "radonflow/target.hpp"

namespace radonflow {

struct OutOfGradients : std::invalid_argument {
  OutOfGradients() : std::invalid_argument("max_gradients is too small for any answer") {}
};

/// Throws `OutOfGradients` in place of a batch that would take `spent` past `limit`. `target` does
/// the counting.
class CappedTarget final : public Target {
 public:
  CappedTarget(const Target& target, const Index& spent, Index limit)
      : Target(target.dim()), target_(target), spent_(spent), limit_(limit) {}

  void evaluate(const MatrixView& points, VectorSpan log_density,
                MatrixSpan scores) const override {
    if (points.rows() > limit_ - spent_) throw OutOfGradients();
    target_.evaluate(points, log_density, scores);
  }
  [[nodiscard]] Matrix constrain(const MatrixView& points) const override {
    return target_.constrain(points);
  }
  [[nodiscard]] Matrix starting_points(Index count, Random random) const override {
    return target_.starting_points(count, random);
  }

 private:
  const Target& target_;
  const Index& spent_;
  Index limit_;
};

/// Calls `work(target)`, which a run can do without, and gives up once it needs over `allowance`.
/// Returns whether it was finished.
template <class Work>
bool try_within(Index allowance, const Target& target, const Index& spent, Work work) {
  try {
    work(CappedTarget(target, spent, spent + allowance));
  } catch (const OutOfGradients&) {
    return false;
  }
  return true;
}

}  // namespace radonflow
