// Finds a target's symmetries from summits of equal height.
//
// A symmetry takes one summit to another. Coordinates whose values reappear there, with either
// sign, are taken to be exchanged. The others, such as a simplex's, may be mixed linearly. Moving
// the first kind alike at both summits gives pairs of points that correspond, and the scores of the
// second kind at those pairs give that mixing by regression.
#pragma once

#include "mcmc/budget.hpp"
#include "search/sketch.hpp"
#include "search/terrain.hpp"

namespace radonflow {

class Twins {
 public:
  /// Keeps a summit that is high enough to matter, if it is new.
  void note(const Lead& summit, const Terrain& terrain, const Symmetry& known);

  /// Whether two summits of equal height have yet to be compared.
  [[nodiscard]] bool has_a_pair() const { return !pairs_.empty() && failures_left_ > 0; }

  /// Compares two. Returns a larger group than the `atlas` has, if that is what relates them.
  std::optional<Symmetry> compare(const Target& target, const Terrain& terrain, const Atlas& atlas,
                                  const Budget& budget, Random random);
  static Index cost(Index dim);

  void give_up() { failures_left_ = 0; }
  void persist(Archive& archive);

 private:
  std::vector<Lead> summits_;
  std::vector<IndexVector> pairs_;
  Index failures_left_ = 8;
};

/// Whether up to `most` of a point's images all have this log density.
bool holds_at(const Symmetry& symmetry, const Target& target, const Vector& point, double level,
              Index most, Random random);
constexpr Index checked_images = 128;

}  // namespace radonflow
