#include "radonflow/radon_flows.hpp"

namespace radonflow {

bool RadonFlow::takes_frames(const FlowStep& step) const {
  return directions_ == Directions::frame ||
         (directions_ == Directions::automatic && step.whitened);
}

void RadonFlow::velocity(const Particles& particles, FlowStep step, MatrixSpan velocity) {
  const Index n = particles.points.rows();
  const Index dim = particles.points.cols();
  // Marginals are what people report, and skewness tends to lie along them, so they get every
  // second step. With n ≤ 2d no set has the right spread in every direction, and they get all.
  const bool along_marginals = step.whitened && (step.index % 2 == 1 || n <= 2 * dim);
  const Vector* shares = nullptr;
  if (!takes_frames(step)) {
    slices_.use_random_direction(dim, step.random);
  } else if (!along_marginals) {
    slices_.use_random_frame(dim, step.random);
  } else if (step.marginals != nullptr) {
    slices_.use(step.marginals->directions);
    shares = &step.marginals->shares;
  } else {
    slices_.use_axes();
  }
  const auto solve_with_share = [this, shares](Slice slice) {
    solve(slice);
    if (shares == nullptr) return;
    for (double& speed : slice.values) speed *= (*shares)[slice.direction];
  };
  slices_.velocity(particles, solve_with_share, velocity, solve_has_threads_);
}

}  // namespace radonflow
