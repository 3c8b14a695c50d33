#include "solvers/stein_check.hpp"

#include <cmath>

#include "core/checks.hpp"

namespace radonflow {

double stein_error(const Particles& particles) {
  using Row = Eigen::Array<double, 1, Eigen::Dynamic>;
  const auto& [points, weights, log_density, scores] = particles;
  thread_local Row mean, mean_score, score_square, virial;
  for (Row* sum : {&mean, &mean_score, &score_square, &virial}) sum->setZero(points.cols());
  for (Index i = 0; i < points.rows(); ++i) mean += weights[i] * points.row(i).array();
  for (Index i = 0; i < points.rows(); ++i) {
    const auto score = scores.row(i).array();
    mean_score += weights[i] * score;
    score_square += weights[i] * score.square();
    virial += weights[i] * score * (points.row(i).array() - mean);
  }
  // For a Gaussian, s_j (x_j − mean_j) has variance 2.
  return std::max((mean_score.square() / (score_square + 1e-300)).mean(),
                  (virial + 1).square().mean() / 2);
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
