// Finds bounds that a target did not declare. Chains crawl among walls, but not once the walls are
// transformed away.
#pragma once

#include "mcmc/budget.hpp"
#include "radonflow/archive.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

struct Box {
  Vector lower, upper;

  [[nodiscard]] Index walls() const {
    return lower.array().isFinite().count() + upper.array().isFinite().count();
  }

  /// `target` must outlive the result.
  [[nodiscard]] BoundedTarget around(const Target& target) const;

  [[nodiscard]] Matrix those_inside(const Matrix& points) const;

  void persist(Archive& archive);
};

/// The walls near `points` that stand at one value of one coordinate, whatever the others are. One
/// is left out if there is any density beyond it, along the coordinate or at a point already
/// `seen`. There are none if the budget is too small to tell.
Box find_walls(const Target& target, const MatrixView& points, const Matrix& seen,
               const Budget& budget);

}  // namespace radonflow
