// Steps a flow in whitened coordinates, and picks its own step size and number of steps. It runs
// at full step until the particles stop improving, and then cools down.
#pragma once

#include "maps/map.hpp"
#include "radonflow/flow.hpp"

namespace radonflow {

/// The share of a full step: 1 in the first half of a flow, and then falling to nearly 0.
double warmth(Index step, Index total_steps);

/// Writes each whitened particle's step size, which is less where it would move over `reach` times
/// the usual limit. Returns how many those are. A velocity that is not finite becomes zero.
Index cap_steps(MatrixSpan velocity, double step_size, double reach, Vector& step_sizes);

class TunedFlow {
 public:
  TunedFlow() = default;

  /// From draws of the target, in its coordinates.
  TunedFlow(const Particles& start, Map coordinates, std::optional<Index> steps);

  /// From anywhere. The coordinates then follow the particles while they run at full step.
  TunedFlow(const Particles& start, std::optional<Index> steps);

  void step(Flow& flow, const Target& target, Random random);

  /// Starts to cool if that is needed to finish within so many more steps.
  void end_within(Index steps) {
    if (steps <= steps_ && (total_steps_ < 0 || total_steps_ > steps_ + steps))
      total_steps_ = steps_ + steps;
  }

  [[nodiscard]] bool finished() const { return steps_ == total_steps_; }
  [[nodiscard]] double step_size() const { return step_size_; }
  [[nodiscard]] bool met_a_wall() const { return undone_while_cooling_ > 0; }

  [[nodiscard]] const Particles& whitened() const { return particles_; }
  [[nodiscard]] const Map& map() const { return coordinates_; }

  void persist(Archive& archive);

 private:
  void follow_particles();
  void choose_step_size(const Flow& flow);
  void move(const Target& target, double step_size, const Matrix& noise);
  void cool_if_settled();
  [[nodiscard]] bool cooling() const { return total_steps_ >= 0 && 2 * steps_ >= total_steps_; }

  Map coordinates_;
  Whitening whitening_;  // while the coordinates follow the particles
  Marginals marginals_;
  Particles particles_, previous_;
  Matrix velocity_, previous_velocity_;
  Vector factors_;
  Index steps_ = 0, total_steps_ = -1, undone_while_cooling_ = 0;
  double step_size_ = 0, reach_ = 1, error_ = 0, last_error_ = HUGE_VAL;
  bool follows_particles_ = false;
};

}  // namespace radonflow
