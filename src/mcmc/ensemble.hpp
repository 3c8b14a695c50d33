// Chains that share a step size, with the draws and the outcomes of one stretch of transitions.
#pragma once

#include "mcmc/budget.hpp"
#include "mcmc/hamiltonian.hpp"
#include "mcmc/step_adapter.hpp"
#include "mcmc/trace.hpp"

namespace radonflow {

/// How far and how finely chains move.
struct Tuning {
  double step_size = 1;
  double width = 1;  ///< the target's standard deviation along its widest direction
  double reach = 1;  ///< shortens trajectories among walls
  double rejection_goal = 0.2;
  Index most_leaps = 512;
  /// A well-tuned trajectory's energy ranges over about 1, and much more means an unstable step.
  /// No step is short enough for a jump in the density, so jumps widen this.
  double energy_range = 2.5;

  [[nodiscard]] Stride stride(Index chains) const;
  void persist(Archive& archive);
};

struct Tally {
  Index gradients = 0, trajectories = 0, halved = 0, tilted = 0, diverged = 0, walled = 0,
        undefined = 0;

  [[nodiscard]] double share(Index count) const {
    return static_cast<double>(count) / std::max<Index>(trajectories, 1);
  }
  [[nodiscard]] double wall_rate() const { return share(walled + undefined); }
  void persist(Archive& archive);
};

class Ensemble {
 public:
  /// An adapting one keeps its tilted draws too, and a fixed one only those of the target.
  enum class Mode { adapting, fixed };

  Ensemble() = default;
  Ensemble(Particles chains, Tuning tuning, Mode mode, Tilts tilts = {});

  /// Every chain is to reach so many transitions in all.
  void extend(Index transitions, Index most_rows);

  /// A short piece of that. Returns false once it is done, or the budget is spent.
  bool advance(const Target& target, const Budget& budget, Random random);

  [[nodiscard]] bool is_cut_short() const { return hamiltonian_.busy_chains() > 0; }
  [[nodiscard]] const Particles& chains() const { return hamiltonian_.chains(); }
  [[nodiscard]] const Tuning& tuning() const { return tuning_; }
  [[nodiscard]] const Tilts& tilts() const { return tilts_; }
  [[nodiscard]] const Tally& tally() const { return tally_; }
  [[nodiscard]] const Trace& trace() const { return trace_; }
  [[nodiscard]] Trace& trace() { return trace_; }
  [[nodiscard]] const Vector& undefined_at() const { return hamiltonian_.undefined_at(); }

  void persist(Archive& archive);

 private:
  [[nodiscard]] Stride stride() const;
  void note(const Outcome& outcome);
  void adapt();

  Hamiltonian hamiltonian_;
  Tuning tuning_;
  Tilts tilts_;
  Mode mode_ = Mode::fixed;
  StepAdapter adapter_;
  Trace trace_;
  Tally tally_;
  // Since the last adaptation.
  Index recent_ = 0, recent_walls_ = 0;
  double recent_rejections_ = 0;
};

}  // namespace radonflow
