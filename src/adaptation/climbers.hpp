// Gradient ascent for many points at once, by Barzilai–Borwein steps. A climb in a Gaussian with
// equal widths takes three gradients.
#pragma once

#include <vector>

#include "radonflow/solver.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

struct Climbers : Particles {
  Vector rates;  ///< the next move is rate · score

  Climbers() = default;
  explicit Climbers(Particles starts);

  [[nodiscard]] Matrix proposals() const { return points + rates.asDiagonal() * scores; }
  void restart(Index i, const Particles& starts);

  /// Takes climber i's proposal if it is higher, and learns from it either way.
  void update(Index i, const Particles& proposed);

  void persist(Archive& archive);
};

/// For each row of `ends`, whether the log density dips by `depth` on the way to `origin`.
/// The straight way is tried first, and then let slide sideways onto any ridge.
std::vector<bool> across_a_valley(const Target& target, const VectorView& origin,
                                  const MatrixView& ends, double depth);

/// The most gradients that two such tests can take.
Index valley_cost(Index ends);

}  // namespace radonflow
