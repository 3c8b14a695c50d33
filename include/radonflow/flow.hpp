// A flow gives the velocity of each particle. It knows nothing of stepping or stopping.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "radonflow/random.hpp"
#include "radonflow/solver.hpp"

namespace radonflow {

class Flow {
 public:
  virtual ~Flow() = default;

  [[nodiscard]] virtual std::string name() const = 0;

  /// Writes dx/dt for each particle. `random` is a fresh stream at every step. A flow may keep
  /// scratch space between calls, but nothing that changes its answer.
  virtual void velocity(const Particles& particles, Random random, MatrixSpan velocity) = 0;
};

}  // namespace radonflow
