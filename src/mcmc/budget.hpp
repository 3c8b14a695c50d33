// The gradients that a run may spend. Every stage asks before it evaluates.
#pragma once

#include <algorithm>

#include "radonflow/arrays.hpp"

namespace radonflow {

class Budget {
 public:
  /// `spent` is the run's own count, and must outlive it.
  Budget(const Index& spent, Index limit) : spent_(spent), limit_(limit) {}

  [[nodiscard]] Index spent() const { return spent_; }
  [[nodiscard]] Index left() const { return std::max<Index>(limit_ - spent_, 0); }
  [[nodiscard]] bool allows(Index gradients) const { return gradients <= left(); }

  /// One that ends once this share of the limit is spent.
  [[nodiscard]] Budget up_to(double share) const {
    return {spent_, static_cast<Index>(share * limit_)};
  }

  /// One that leaves so many gradients over.
  [[nodiscard]] Budget less(Index gradients) const { return {spent_, limit_ - gradients}; }

 private:
  const Index& spent_;
  Index limit_;
};

}  // namespace radonflow
