// Metropolis-adjusted Hamiltonian transitions (Duane et al., 1987; Neal, 2011) for many chains at
// once, so that each leapfrog step is one call of the target.
#pragma once

#include "radonflow/solver.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

struct Transition {
  Vector acceptance;    ///< each chain's probability
  Index diverged = 0;   ///< trajectories whose energy blew up
  Index walled = 0;     ///< sound trajectories that met zero density
  Index undefined = 0;  ///< sound trajectories that met NaN
  Vector undefined_at;  ///< one such point
};

class Hamiltonian {
 public:
  /// Moves each row of `chains` by `leaps` steps of its own size, or leaves it.
  const Transition& advance(const Target& target, Particles& chains, const Vector& step_sizes,
                            Index leaps, Random random);

 private:
  template <class Next>
  void kick_and(const Next& next);
  void drop_failures();

  Transition report_;
  // Trajectories that are still alive fill the first rows.
  Index alive_ = 0;
  Particles moving_;
  Matrix momenta_;
  Vector kinetic_, steps_, half_steps_;  // the first is twice the kinetic energy
  IndexVector chain_;
  Vector start_energy_;  // by chain
};

}  // namespace radonflow
