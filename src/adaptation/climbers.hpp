// Ascent for many points at once. Each climbs by limited-memory BFGS (Liu and Nocedal, 1989) with
// one trial for each call of the target, so batches stay full. A climb in a Gaussian with equal
// widths takes three gradients.
#pragma once

#include <vector>

#include "radonflow/particles.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

class Climber {
 public:
  Climber() = default;

  /// Starts at one row of `starts`, and remembers so many moves.
  Climber(const Particles& starts, Index row, Index memory);

  [[nodiscard]] const Vector& point() const { return point_; }
  [[nodiscard]] double level() const { return level_; }

  /// The move to try next.
  [[nodiscard]] const Vector& move() const { return move_; }

  /// The standard deviation that the curvature along its last move suggests.
  [[nodiscard]] double width() const { return std::sqrt(rate_); }

  /// Whether it expects to rise no further.
  [[nodiscard]] bool has_arrived() const;

  /// Goes to one row of `tried` if that is higher, and learns from it either way.
  void update(const Particles& tried, Index row);

  void persist(Archive& archive);

 private:
  void aim();

  Vector point_, score_, move_;
  double level_ = 0, rate_ = 0;
  Matrix moves_, falls_;  // a ring of past moves, and how the score fell over each
  Index remembered_ = 0;
};

/// For each row of `ends`, whether the log density dips by `depth` on the way to `origin`.
/// The straight way is tried first, and then let slide sideways onto any ridge.
std::vector<bool> across_a_valley(const Target& target, const VectorView& origin,
                                  const MatrixView& ends, double depth);

/// The most gradients that two such tests can take.
Index valley_cost(Index ends);

}  // namespace radonflow
