// A flow gives the velocity of each particle. It knows nothing of stepping or stopping.
#pragma once

#include <optional>
#include <string>

#include "radonflow/particles.hpp"
#include "radonflow/random.hpp"

namespace radonflow {

/// Where the target's own coordinates point in a whitened space, if not along its axes.
struct Marginals {
  Matrix directions;  ///< unit rows
  Vector shares;      ///< at most 1, and small enough that Σ share · θθᵀ ≼ I
};

/// What a flow may know of the step that it serves.
struct FlowStep {
  Random random;  ///< a fresh stream at every step
  Index index = 0;
  /// In a self-tuned run the particles come whitened, so that the target is near N(0, I).
  bool whitened = false;
  const Marginals* marginals = nullptr;
};

class Flow {
 public:
  virtual ~Flow() = default;

  [[nodiscard]] virtual std::string name() const = 0;

  /// Writes dx/dt for each particle. A flow may keep scratch space between calls, but nothing that
  /// changes its answer.
  virtual void velocity(const Particles& particles, FlowStep step, MatrixSpan velocity) = 0;

  /// A stable step size for whitened particles. Without one, a self-tuned run finds its own from
  /// how fast the velocity changes, which suits a flow that draws no random numbers.
  [[nodiscard]] virtual std::optional<double> natural_step(const Particles& /*particles*/) const {
    return {};
  }

  /// D in dx = v dt + √(2D) dW.
  [[nodiscard]] virtual double diffusion() const { return 0; }

  /// After each move, may change the weights, or replace particles by copies of others.
  virtual void exchange_mass(Particles& /*particles*/, FlowStep /*step*/, double /*step_size*/) {}

  /// If not, a step only exchanges mass, and does not evaluate the target.
  [[nodiscard]] virtual bool moves() const { return true; }

  /// Whether `velocity` is right for unequal weights.
  [[nodiscard]] virtual bool takes_weights() const { return false; }

  /// Whether its particles end as noisy as independent draws, and so are judged as such.
  [[nodiscard]] virtual bool is_random() const { return false; }
};

}  // namespace radonflow
