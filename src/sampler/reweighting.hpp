// The draws behind an answer without scores. The proposal is frozen, and was fitted to none of
// them, so the answer is exact in the limit however poor the fit.
#pragma once

#include "importance/annealing.hpp"
#include "sampler/drawing.hpp"

namespace radonflow {

/// With no `weights`, row t · chains + c is from chain c. With them, rows are independent between
/// the groups of estimates.
Harvest harvest_of(const Calls& calls, const Vector& weights, Index chains, const Target& target);

/// The effective sample sizes that the draws behind n points are to have.
struct DensityGoal {
  double least;    ///< for the worst distribution function, when the calls run out
  double worst;    ///< for the same otherwise, and Kish's size of importance weights
  double average;  ///< of the distribution functions

  explicit DensityGoal(Index n)
      : least(std::max<Index>(n, 512)), worst(1.6 * least), average(3.3 * least) {}

  /// How many times more draws it would take.
  [[nodiscard]] double shortfall(const Harvest& harvest) const {
    return std::max(average * harvest.reference.own_errors()[2],
                    worst * harvest.reference.worst_own_error());
  }
};

/// What the stages are given, and do not change.
struct DensityTask {
  const Target& target;
  DensityGoal goal;
  AnnealingPlan plan;
  Budget budget;
  bool wants_evidence;
};

/// Importance sampling.
class Reweighting {
 public:
  enum class Verdict { more, relearn, walk, enough };

  [[nodiscard]] Matrix ask(const Annealing& annealing, const DensityTask& task,
                           Random random) const;
  Verdict tell(const Calls& calls, const Annealing& annealing, const DensityTask& task);

  /// Hands over the draws, which may now train a proposal, and starts afresh.
  Calls release();

  [[nodiscard]] const Calls& calls() const { return calls_; }
  [[nodiscard]] const Vector& log_weights() const { return log_weights_; }
  [[nodiscard]] double size() const;

  /// Whether a few weights are so large that more mass may lie beyond them.
  [[nodiscard]] bool is_doubtful() const;
  [[nodiscard]] Harvest harvest(const Target& target) const;
  [[nodiscard]] Estimate log_integral() const;

  void persist(Archive& archive);

 private:
  [[nodiscard]] bool has_heavy_tail() const;
  [[nodiscard]] double unseen_mass() const;

  Calls calls_;
  Vector log_weights_;
  double size_goal_ = 0, last_efficiency_ = 0;
  Index failures_ = 0;
};

}  // namespace radonflow
