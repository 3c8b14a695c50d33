// The default sampler's flow, from rows of the pool. Under the map the score is −z plus a small
// rest. Each particle keeps its rest for a round of several steps, which then cost no gradients.
//
// A flow would put the outermost particles at fixed quantiles, and so cut every tail off. Instead
// they are held at the pool's quantiles of random levels, as in a Latin hypercube.
#pragma once

#include "sampler/outskirts.hpp"
#include "sampler/pool.hpp"

namespace radonflow {

class Polish {
 public:
  Polish() = default;

  /// Without `steps`, it takes as many as it needs.
  Polish(const Pool& pool, std::optional<Index> steps, Random random);

  /// The gradients that it takes for each particle.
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
  Outskirts outskirts_;
  Particles particles_;
  Particles evaluated_;  // where the particles stood at the start of the round
  Matrix velocity_;
  Index steps_ = 0, total_steps_ = 0;
  double step_size_ = 0;
};

}  // namespace radonflow
