// Metropolis chains that move in a proposal's own coordinates. They take over where its importance
// weights are too uneven: the better it fits, the longer their steps, up to independent draws.
#pragma once

#include "importance/ledger.hpp"

namespace radonflow {

class Walkers {
 public:
  /// Keeps the step size.
  void start(Calls starts);

  [[nodiscard]] Matrix ask(const Proposal& proposal, Random random);

  /// Accepts or rejects each proposed point, for the density at `beta` on the path.
  void tell(const Calls& proposed, const Proposal& proposal, const Path& path, double beta,
            Random random);

  /// Moves the step size towards the acceptance rate that suits a random walk.
  void adapt();

  [[nodiscard]] const Calls& calls() const { return calls_; }
  [[nodiscard]] Index moves() const { return moves_; }

  /// The correlation of the log density with that at the starts. It is often the slowest to fall.
  [[nodiscard]] double memory() const;

  /// About how many times the correlation of z with the starts has fallen by e.
  [[nodiscard]] double travel() const { return travel_; }

  void persist(Archive& archive);

 private:
  Calls calls_;
  Vector steps_, first_log_density_;
  double step_ = 0.5, acceptance_ = 0, travel_ = 0;
  Index moves_ = 0;
};

}  // namespace radonflow
