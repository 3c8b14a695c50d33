// From starting points to a learnt region: the approach, and then the learning.
#pragma once

#include "adaptation/approach.hpp"
#include "adaptation/learning.hpp"

namespace radonflow {

class Settling {
 public:
  Settling() = default;
  Settling(Approach approach, LearningPlan plan) : approach_(std::move(approach)), plan_(plan) {}

  std::optional<Region> step(const Target& target, const Budget& budget, Random random) {
    if (learning_) return learning_->step(target, budget, random);
    if (auto region = approach_.step(target, budget.less(budget.left() / 3), random)) {
      learning_.emplace(std::move(*region), plan_);
      approach_ = {};
    }
    return {};
  }

  [[nodiscard]] const Region& region() const {
    return learning_ ? learning_->region() : approach_.region();
  }
  [[nodiscard]] const std::optional<Learning>& learning() const { return learning_; }

  void persist(Archive& archive) {
    archive("approach", approach_);
    archive("plan", plan_);
    archive("learning", learning_);
  }

 private:
  Approach approach_;
  LearningPlan plan_;
  std::optional<Learning> learning_;
};

}  // namespace radonflow
