// Draws from one region, with its map and step fixed, until the draws meet their goal. If they turn
// out far dearer than was expected, they train a better map instead, and drawing starts afresh.
#pragma once

#include "adaptation/learning.hpp"
#include "estimates/finding.hpp"
#include "estimates/reference.hpp"
#include "sampler/settings.hpp"

namespace radonflow {

/// A region's draws, and what they say.
struct Harvest {
  Map map;
  Particles draws;  ///< in the map's coordinates. Row t · chains + c is from chain c
  Index chains = 0;
  Matrix columns;  ///< what is judged of each draw: see `judged_columns`
  Matrix weights;  ///< a column for each independent estimate, or none if they are plain
  Reference reference;
  bool meets_walls = false;
  Finding finding;

  void persist(Archive& archive);
};

/// Which of so many constrained values are judged: of many derived ones, an evenly spaced few.
std::vector<Index> judged_among(Index count, Index dim);

/// Those values at each point, and last the log density.
Matrix judged_columns(const Target& target, const MatrixView& points,
                      const VectorView& log_density);

class Drawing {
 public:
  Drawing() = default;

  /// With a `finding`, the draws cannot be trusted anyway, and it takes only the fewest.
  Drawing(Region region, Goal goal, LearningPlan plan, Finding finding);

  /// A few leaps, or a look at the draws. Returns them once there are enough.
  std::optional<Harvest> step(const Target& target, const Budget& budget, Random random);

  [[nodiscard]] const Region& region() const { return learning_ ? learning_->region() : region_; }
  void persist(Archive& archive);

 private:
  void start();
  void extend(Index transitions);
  void require_defined(const Target& target) const;
  void judge_new_draws(const Target& target);
  [[nodiscard]] double shortfall();
  [[nodiscard]] bool relearns(double shortfall, const Budget& budget);

  Region region_;
  Goal goal_{};
  LearningPlan plan_;
  std::optional<Learning> learning_;
  Ensemble ensemble_;
  bool is_burning_in_ = false;
  Index judged_spacing_ = 0;
  double planned_cost_ = 0;
  Harvest harvest_;
};

}  // namespace radonflow
