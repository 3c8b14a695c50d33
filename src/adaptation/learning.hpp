// Learns a region's map and step size in ever longer windows of transitions. It ends when the
// chains mix within one, and more learning would cost more than it could save. Where they lie in
// several regions, it stays in the highest.
#pragma once

#include "adaptation/refit.hpp"

namespace radonflow {

struct LearningPlan {
  double effective_draws = 0;  ///< that the region is later to give, for its slowest coordinate

  void persist(Archive& archive);
};

class Learning {
 public:
  Learning() = default;
  Learning(Region region, LearningPlan plan);

  /// Begins with a fit to the draws of a window that has just ended.
  Learning(Region region, LearningPlan plan, Ensemble window);

  /// A few leaps, or the end of a window. Returns the region once it is learnt, or cannot be.
  std::optional<Region> step(const Target& target, const Budget& budget, Random random);

  /// As of the latest window.
  [[nodiscard]] const Region& region() const { return region_; }
  [[nodiscard]] Index windows() const { return windows_; }
  [[nodiscard]] const Tally& tally() const { return ensemble_.tally(); }

  void persist(Archive& archive);

 private:
  void start_window(Index length);
  bool end_window(const Target& target, const Budget& budget, Random random);
  void leave_out_other_regions(const Target& target, std::vector<bool>& kept) const;

  Region region_;
  LearningPlan plan_;
  Ensemble ensemble_;
  Index windows_ = 0, spent_ = 0, spent_unmixed_ = 0, idle_fits_ = 0;
  bool is_last_window_ = false;
};

}  // namespace radonflow
