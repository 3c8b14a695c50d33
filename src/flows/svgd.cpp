#include "radonflow/pair_flows.hpp"
#include "radonflow/pair_sums.hpp"

namespace radonflow {

void SVGD::velocity(const Particles& particles, FlowStep /*step*/, MatrixSpan velocity) {
  const auto& [x, weights, log_density, scores] = particles;
  velocity = stein_velocity(kernel_for(x), x, scores, weights);
}

}  // namespace radonflow
