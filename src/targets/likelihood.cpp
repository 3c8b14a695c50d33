#include "radonflow/likelihood.hpp"

#include <algorithm>
#include <cmath>

#include "backend/threads.hpp"
#include "base/normal.hpp"
#include "core/checks.hpp"

namespace radonflow {

void refuse_scores() {
  throw std::invalid_argument(
      "this needs scores, and the target has no gradient. Sample it with the default method, and "
      "use the result's draws in its place");
}

void DensityTarget::evaluate_density(const MatrixView& points, VectorSpan log_density) const {
  backend::parallel_for(points.rows(),
                        [&](Index i) { log_density[i] = function_(points.row(i).transpose()); });
}

Prior normal_prior(double mean, double sd) {
  require(std::isfinite(mean), "a prior's mean must be finite, not ", mean);
  require_positive("a prior's sd", sd);
  return [=](double z) { return mean + sd * z; };
}

Prior uniform_prior(double lower, double upper) {
  require_positive("a prior's upper less its lower bound", upper - lower);
  return [=](double z) {
    const double gap = (upper - lower) * normal_cdf(-std::abs(z));
    return std::clamp(z < 0 ? lower + gap : upper - gap, std::nextafter(lower, upper),
                      std::nextafter(upper, lower));
  };
}

Prior log_uniform_prior(double lower, double upper) {
  require_positive("a log-uniform prior's lower bound", lower);
  return [of_log = uniform_prior(std::log(lower), std::log(upper)), lower, upper](double z) {
    return std::clamp(std::exp(of_log(z)), lower, upper);
  };
}

void LikelihoodTarget::evaluate_density(const MatrixView& points, VectorSpan log_density) const {
  DensityTarget::evaluate_density(constrain(points), log_density);
  log_density.array() +=
      dim() * std::log(normal_density(0)) - points.rowwise().squaredNorm().array() / 2;
}

Matrix LikelihoodTarget::constrain(const MatrixView& points) const {
  return Matrix::NullaryExpr(points.rows(), dim(),
                             [&](Index i, Index j) { return priors_[j](points(i, j)); });
}

}  // namespace radonflow
