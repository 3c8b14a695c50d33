#include "core/checks.hpp"
#include "flows/density.hpp"
#include "radonflow/pair_flows.hpp"
#include "radonflow/pair_sums.hpp"

namespace radonflow {

NormalizedSVGD::NormalizedSVGD(const Kernel& kernel, double alpha)
    : kernel_(kernel), alpha_(alpha) {
  require(alpha >= 0 && alpha <= 1, "alpha must be from 0 to 1, not ", alpha);
}

// v_i = Σ_j w_j (ρ_i ρ_j)^−α [k_ij (s_j − α ∇ρ_j/ρ_j) + ∇_{x_j} k_ij]
void NormalizedSVGD::velocity(const Particles& particles, FlowStep /*step*/, MatrixSpan velocity) {
  const auto& [x, weights, log_density, scores] = particles;
  const double h = 1.059 * bandwidth_by(BandwidthRule::adaptive, x);
  const PointSet points(x);
  const Field rho = kernel_field({kernel_.family, h, kernel_.order}, points, points, weights);
  const Vector inverse = inverse_density(rho.values);
  const Vector scale = inverse.array().pow(alpha_);
  const Matrix drifts = scores - (alpha_ * inverse).asDiagonal() * rho.gradients;
  velocity = scale.asDiagonal() *
             stein_velocity(kernel_.or_bandwidth(h), x, drifts, weights.cwiseProduct(scale));
}

}  // namespace radonflow
