#include "flows/density.hpp"
#include "radonflow/pair_flows.hpp"
#include "radonflow/pair_sums.hpp"

namespace radonflow {

void Blob::velocity(const Particles& particles, FlowStep /*step*/, MatrixSpan velocity) {
  const auto& [x, weights, log_density, scores] = particles;
  const Kernel kernel = kernel_for(x);
  const PointSet points(x);
  const Field rho = kernel_field(kernel, points, points, weights);
  const Vector inverse = inverse_density(rho.values);
  const Field shares = kernel_field(kernel, points, points, weights.cwiseProduct(inverse));
  velocity = scores - inverse.asDiagonal() * rho.gradients - shares.gradients;
}

}  // namespace radonflow
