#include "backend/rows.hpp"
#include "radonflow/pair_flows.hpp"

namespace radonflow {

void Langevin::velocity(const Particles& particles, FlowStep /*step*/, MatrixSpan velocity) {
  backend::copy_rows(particles.scores, velocity);
}

// A step h widens a Gaussian of precision c by the share hc/2, and c is the mean square score.
std::optional<double> Langevin::natural_step(const Particles& particles) const {
  const double stiffest = particles.scores.cwiseAbs2().colwise().mean().maxCoeff();
  return 0.1 / std::max(1.0, stiffest);
}

}  // namespace radonflow
