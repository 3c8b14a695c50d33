#include "backend/rows.hpp"
#include "radonflow/pair_flows.hpp"
#include "radonflow/pair_sums.hpp"

namespace radonflow {

void SVGD::velocity(const Particles& particles, FlowStep /*step*/, MatrixSpan velocity) {
  const auto& [x, weights, log_density, scores] = particles;
  backend::copy_rows(stein_velocity(kernel_for(x), x, scores, weights), velocity);
}

}  // namespace radonflow
