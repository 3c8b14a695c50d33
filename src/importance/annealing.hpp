// Learns a proposal by tempered importance sampling. Each round draws from it, raises β as far as
// all the points so far allow, and fits it again. Where the draws' weights are too uneven, chains
// make up for them. If the points leave the path's Gaussian behind, it starts again from a wider.
#pragma once

#include "estimates/finding.hpp"
#include "importance/walkers.hpp"
#include "mcmc/budget.hpp"

namespace radonflow {

struct AnnealingPlan {
  Index batch;       ///< each round is a whole number of these
  double most_size;  ///< for the effective size that a round keeps
};

class Annealing {
 public:
  Annealing() = default;

  /// If nearly all of the path's Gaussian has zero density, it closes in on the best of `known`.
  Annealing(Path path, Calls known, bool has_prior);

  [[nodiscard]] Matrix ask(const AnnealingPlan& plan, Random random);

  /// Takes what `ask` gave, or once it is ready any draws of its proposal. When `budget` ends, it
  /// leaps to the target.
  void tell(const Calls& calls, const AnnealingPlan& plan, const Budget& budget, Random random);

  /// Fits the proposal again, with these draws of the target too.
  void learn(const Calls& draws, const AnnealingPlan& plan, const Budget& budget);

  /// Draws from the proposal of `other` too, in one more round, and shares any doubt about it.
  void adopt(const Annealing& other);

  /// A run from the same start, which looks from the first for as many modes as this one has.
  [[nodiscard]] Annealing again() const;
  [[nodiscard]] Index modes() const { return modes_; }

  /// Whether the proposal is one for the target itself.
  [[nodiscard]] bool is_ready() const { return beta_ == 1 && !is_walking_ && !has_adopted_; }

  [[nodiscard]] bool is_walking() const { return is_walking_; }
  [[nodiscard]] double beta() const { return beta_; }
  [[nodiscard]] const Proposal& proposal() const { return proposal_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  [[nodiscard]] const Finding& finding() const { return finding_; }
  [[nodiscard]] const Walkers& walkers() const { return walkers_; }

  /// The effective size of the points that the proposal was fitted to.
  [[nodiscard]] double trained_size() const { return trained_size_; }
  [[nodiscard]] Index round_size(const AnnealingPlan& plan) const;

  [[nodiscard]] Calls resample(Index count, const AnnealingPlan& plan, Random random) const;

  /// log p / (Z q): by how many nats the proposal falls short at each point.
  [[nodiscard]] Vector surprise(const Calls& calls) const;

  void persist(Archive& archive);

 private:
  [[nodiscard]] double size_goal(const AnnealingPlan& plan) const;
  [[nodiscard]] std::pair<Vector, Vector> steady_weights(const AnnealingPlan& plan) const;
  void restart(Path path);
  void seek_support();
  bool widens(const Vector& weights);
  void advance(const AnnealingPlan& plan, const Budget& budget);
  void patch_gaps(const Vector& weights);

  Ledger ledger_;
  Proposal proposal_;
  Walkers walkers_;
  Calls known_;
  Finding finding_;
  double beta_ = 0, efficiency_ = 0, trained_size_ = 0;
  Index rounds_ = 0, poor_rounds_ = 0, restarts_ = 0, modes_ = 1, expected_modes_ = 1;
  bool is_walking_ = false, has_adopted_ = false;
};

}  // namespace radonflow
