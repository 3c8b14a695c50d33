// The default sampler's flow, from the pool's best rows. Under the map the score is −z plus a small
// rest. Each particle keeps its rest for a round of several steps, which then cost no gradients.
#pragma once

#include "maps/map.hpp"

namespace radonflow {

class PooledFlow {
 public:
  PooledFlow() = default;

  /// `rows` are in the target's coordinates. Without `steps`, it takes as many as it needs.
  PooledFlow(const Particles& rows, Map map, std::optional<Index> steps);

  /// The most gradients that it takes for each particle.
  static Index cost(std::optional<Index> steps);

  void step(Flow& flow, const Target& target, Random random);

  [[nodiscard]] bool finished() const { return steps_ == total_steps_; }
  [[nodiscard]] double step_size() const { return step_size_; }
  [[nodiscard]] const Particles& whitened() const { return particles_; }
  [[nodiscard]] const Map& map() const { return map_; }

  void persist(Archive& archive);

 private:
  void evaluate(const Target& target);

  Map map_;
  Marginals marginals_;
  Particles particles_;
  Particles evaluated_;  // where the particles stood at the start of the round
  Matrix velocity_;
  Index steps_ = 0, total_steps_ = 0;
  double step_size_ = 0;
};

}  // namespace radonflow
