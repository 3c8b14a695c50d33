#include "solvers/stein_check.hpp"

#include <cmath>

#include "backend/rows.hpp"
#include "core/checks.hpp"

namespace radonflow {

double stein_error(const Particles& particles) {
  thread_local backend::ColumnMoments moments;
  moments.measure(particles.points, particles.scores, particles.weights);
  const auto bias = moments.score_mean().array().square();
  // For a Gaussian, s_j (x_j − mean_j) has variance 2.
  return std::max((bias / (bias + moments.score_variance().array().abs() + 1e-300)).mean(),
                  (moments.covariance().array() + 1).square().mean() / 2);
}

double allowed_error(const Flow& flow, Index dim) {
  return flow.is_random() ? 2 + 8 / std::sqrt(dim) : 1;
}

std::string stein_objection(const Particles& particles, const Flow& flow) {
  const auto n = static_cast<double>(particles.points.rows());
  if ((particles.weights.array() > 0 && !particles.log_density.array().isFinite()).any())
    return "some particles lie where the density is zero";
  const double error = stein_error(particles);
  const double most = flow.is_random() ? 0.05 : 0.02;
  if (error < std::min(most, allowed_error(flow, particles.points.cols()) / n)) return {};
  return text("by Stein's identities the particles are worth only ", std::round(1 / error),
              " independent draws");
}

}  // namespace radonflow
