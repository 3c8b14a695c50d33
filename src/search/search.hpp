// Finds the target's other regions. Scouts look for summits, and each new one gets chains of its
// own.
#pragma once

#include "adaptation/settling.hpp"
#include "estimates/finding.hpp"
#include "search/scouts.hpp"

namespace radonflow {

struct Found {
  std::vector<Region> regions;  ///< those that hold any mass
  Finding finding;              ///< why they may not cover the target, if there is a reason
};

class Search {
 public:
  Search() = default;

  /// `starts` are the points from which the `first` region's chains set out.
  Search(const Target& target, Region first, const Matrix& starts, LearningPlan plan);

  /// A few leaps or one climbing step. Returns the regions once the search is over.
  std::optional<Found> step(const Target& target, const Budget& budget, Random random);

  [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }
  void persist(Archive& archive);

 private:
  void settle(const Target& target, const Budget& budget, Random random);
  void scout(const Target& target, Random random);
  [[nodiscard]] bool is_a_dead_end(const Region& candidate) const;
  [[nodiscard]] double best_log_mass() const;

  LearningPlan plan_;
  std::vector<Region> regions_;
  Cells cells_;
  Scouts scouts_;
  std::optional<Settling> candidate_;
  Index judged_windows_ = 0, dead_ends_ = 0;
};

}  // namespace radonflow
