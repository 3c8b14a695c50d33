// Finds bounds that a target did not declare. Chains crawl among walls, but not once the walls are
// transformed away.
#pragma once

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

  void persist(Archive& archive);
};

/// The walls near `points` that stand at one value of one coordinate, whatever the others are.
Box find_walls(const Target& target, const MatrixView& points);

}  // namespace radonflow
