// The default sampler's flow, from rows of the pool. Each region gets its share of the particles,
// which flow if it stands apart from the others and its map brings it near N(0, I). They are
// evaluated twice: half way, and at the end.
#pragma once

#include "sampler/pool.hpp"
#include "sampler/swarm.hpp"

namespace radonflow {

constexpr const char* wall_obstacle = "the density has a wall, where flows are biased";

class Polish {
 public:
  Polish() = default;
  Polish(const Pool& pool, const SampleOptions& options, Index gradients_left, Random random);

  /// Why there is to be no flow, or nothing.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }

  /// The state's points follow at each evaluation, or at each step if it keeps a trajectory.
  void step(Flow& flow, const Target& target, Random random, State& state);

  [[nodiscard]] bool finished() const { return steps_ == total_steps_; }

  /// In the coordinates of the pool's columns, which are the box's if there is one.
  [[nodiscard]] Particles particles() const;

  void persist(Archive& archive);

 private:
  void start_in_regions(const Pool& pool, Random random);

  std::string obstacle_;
  Box box_;
  std::vector<Swarm> swarms_;
  Particles resting_;  // the rows of regions that have no swarm
  IndexVector order_;  // which mixes the regions, so that any run of the points is a fair sample
  Index steps_ = 0, total_steps_ = 0;
  bool shows_each_step_ = false;
};

}  // namespace radonflow
