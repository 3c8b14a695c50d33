// Replaced by core/counted_target.hpp. It goes once no caller is left.
#pragma once

#include "core/counted_target.hpp"

namespace radonflow {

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
