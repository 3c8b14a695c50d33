// The draws behind an answer without scores, where no proposal is good enough for importance
// weights: Metropolis chains with a frozen proposal and step, and then a bridge for the evidence.
#pragma once

#include "sampler/reweighting.hpp"

namespace radonflow {

class Walking {
 public:
  Walking() = default;

  /// `log_weights` are those of draws from the same proposal. If chains stick, it stops for a
  /// better
  /// proposal, unless it `is_patient`.
  Walking(Walkers walkers, Vector log_weights, bool is_patient)
      : walkers_(std::move(walkers)), proposed_(std::move(log_weights)), is_patient_(is_patient) {}

  [[nodiscard]] Matrix ask(const Proposal& proposal, Random random);

  /// Returns whether more calls would help.
  bool tell(const Calls& calls, const Annealing& annealing, const DensityTask& task, Random random);

  /// Whether the chains may all be wrong in the same way, which their differences would not show.
  [[nodiscard]] bool is_unsettled(const Proposal& proposal) const {
    return drifts() || sticks(proposal);
  }

  /// A few of each chain's draws.
  [[nodiscard]] Calls spaced_draws() const;

  /// The chains' own points, if no draws were kept.
  [[nodiscard]] Harvest harvest(const Target& target) const;

  /// Nothing if the chains and the proposal overlap too little to tell.
  [[nodiscard]] std::optional<Estimate> log_integral(const Proposal& proposal) const;

  void persist(Archive& archive);

 private:
  void keep_draws();
  [[nodiscard]] bool drifts() const;

  /// Whether chains stay long where the proposal is thinnest. They then enter such places rarely,
  /// and may not have reached the far end.
  [[nodiscard]] bool sticks(const Proposal& proposal) const;

  Walkers walkers_;
  Calls draws_;
  Vector proposed_;
  Index spacing_ = 1, next_look_ = 0;  // in moves
  bool is_burning_in_ = true, is_weighing_ = false, is_patient_ = false;
};

}  // namespace radonflow
