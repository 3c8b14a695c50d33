// Metropolis-adjusted Hamiltonian transitions for many chains, on a target near N(0, I).
//
// A leap kicks the momentum by half a step of score + z, turns (z, momentum) by the step, and kicks
// again (Shahbaba et al., 2014). So it is exact for N(0, I) in any dimension. A trajectory whose
// energy ranges too widely is redone with half the step. Its end is accepted only if the way back
// would have needed every halving too, which keeps the transition reversible.
//
// The chains do not wait for each other. Each call of the target takes every chain one leap further
// on whatever trajectory it is on, so batches stay full while one chain labours in a funnel's neck.
#pragma once

#include <vector>

#include "mcmc/tilts.hpp"
#include "radonflow/particles.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

struct Stride {
  Vector step_sizes;         ///< the longest for each chain
  double shortest, longest;  ///< a trajectory's duration is uniform between these
  Index most_leaps;          ///< before any halving
  Index most_halved_leaps;   ///< zero never halves
  double energy_range;       ///< beyond which a trajectory is redone
  /// Forgives an energy error of this share of the rise in log density. The chains then reach the
  /// bulk much sooner, but their law is no longer the target.
  double leniency = 0;
  Tilts tilts{};
  bool counts_tilted = true;  ///< whether tilted transitions count toward those ordered
};

enum class Ending {
  sound,
  diverged,  ///< the energy blew up even with the shortest step
  walled,    ///< a sound step met zero density
  undefined  ///< a sound step met NaN
};

/// How one chain's transition went.
struct Outcome {
  Index chain;
  Ending ending;
  Index halvings;
  double acceptance;  ///< the probability, with the step that was used in the end
  bool met_a_jump;  ///< whether the energy ranged too widely however short the step, but not wildly
  Index tilt;       ///< its place among the stride's, or −1
};

class Hamiltonian {
 public:
  Hamiltonian() = default;
  explicit Hamiltonian(Particles chains);

  /// Every chain is to make so many more transitions. Any that are under way are dropped.
  void order(Index transitions);
  [[nodiscard]] Index busy_chains() const { return std::ssize(flights_); }

  /// Whose point this row is, of the batch that the target is being asked for.
  [[nodiscard]] Index chain_at(Index row) const { return flights_[row].chain; }

  /// One evaluation for each busy chain. Returns the transitions that this ended.
  const std::vector<Outcome>& leap(const Target& target, const Stride& stride, Random random);

  [[nodiscard]] const Particles& chains() const { return chains_; }

  /// Where the latest trajectory that ended as `undefined` did so.
  [[nodiscard]] const Vector& undefined_at() const { return undefined_at_; }

  void persist(Archive& archive);

 private:
  struct Flight {
    Index chain = 0, transitions_left = 0;
    Index leaps = 0;     // of the unhalved trajectory; zero between transitions
    Index halvings = 0;  // of the proposal
    Index checked = -1;  // the halvings of the way back, once it is being checked
    Index leaps_left = 0, tilt = -1;
    double step = 0, cosine = 1, sine = 0;
    double start_energy = 0, least_energy = 0, most_energy = 0, acceptance = 0, threshold = 0;

    [[nodiscard]] double current_step() const;
    [[nodiscard]] double range() const { return most_energy - least_energy; }
    void persist(Archive& archive);
  };

  void begin(Index slot, const Stride& stride, Random random);
  void take_off(Index slot, const Stride& stride);
  [[nodiscard]] double potential(Index slot, const Stride& stride) const;
  [[nodiscard]] std::optional<Ending> judge(Index slot, double kinetic, const Stride& stride);
  [[nodiscard]] std::optional<Ending> go_back(Index slot, const Stride& stride);

  // A row for each chain. The proposals wait while the way back is checked.
  Particles chains_, proposals_;
  Matrix first_momenta_;  // of the trajectory, or of its way back
  // A row for each busy chain.
  std::vector<Flight> flights_;
  Particles moving_;
  Matrix momenta_;

  std::vector<std::optional<Ending>> endings_;
  std::vector<Outcome> outcomes_;
  Vector undefined_at_;
};

}  // namespace radonflow
