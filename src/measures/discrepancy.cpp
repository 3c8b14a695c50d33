#include "radonflow/discrepancy.hpp"

#include <cmath>

#include "base/summation.hpp"
#include "core/checks.hpp"

namespace radonflow {
namespace {

class PointsMean final : public KernelMean {
 public:
  PointsMean(const Kernel& kernel, const MatrixView& points, Vector weights)
      : KernelMean(kernel), points_(points), weights_(std::move(weights)) {}

  [[nodiscard]] Vector values(const MatrixView& points) const override {
    return kernel_sums(kernel(), PointSet(points), points_, weights_);
  }
  [[nodiscard]] Field field(const MatrixView& points) const override {
    return kernel_field(kernel(), PointSet(points), points_, weights_);
  }
  [[nodiscard]] double total() const override { return kernel_total(kernel(), points_, weights_); }

 private:
  PointSet points_;
  Vector weights_;
};

/// Empty if a point has zero density or a score that is not finite.
Matrix scores_at(const Target& target, const MatrixView& points) {
  require(points.cols() == target.dim(), "the points have ", points.cols(),
          " columns, but the target has dimension ", target.dim());
  Vector log_density(points.rows());
  Matrix scores(points.rows(), points.cols());
  target.evaluate(points, log_density, scores);
  if (!log_density.allFinite() || !scores.allFinite()) return {};
  return scores;
}

}  // namespace

std::shared_ptr<const KernelMean> kernel_mean(const Kernel& kernel, const MatrixView& points,
                                              const VectorView& weights) {
  return std::make_shared<PointsMean>(
      kernel.bandwidth ? kernel : kernel.or_bandwidth(typical_distance(points, weights)), points,
      normalised_weights("weights", weights, points.rows()));
}

double MMD::value(const MatrixView& points, const VectorView& weights) const {
  const double within = kernel_total(mean_->kernel(), PointSet(points), weights);
  return within - 2 * accurate_dot(weights, mean_->values(points));
}

double MMD::value_and_gradient(const MatrixView& points, const VectorView& weights,
                               MatrixSpan gradient) const {
  const PointSet x(points);
  const Field within = kernel_field(mean_->kernel(), x, x, weights);
  const Field across = mean_->field(points);
  gradient = (2 * weights).asDiagonal() * (within.gradients - across.gradients);
  return accurate_dot(weights, within.values - 2 * across.values);
}

double KSD::value(const MatrixView& points, const VectorView& weights) const {
  const Matrix scores = scores_at(target_, points);
  return scores.size() == 0 ? INFINITY : stein_total(kernel_, PointSet(points, scores), weights);
}

double KSD::value_and_gradient(const MatrixView& points, const VectorView& weights,
                               MatrixSpan gradient) const {
  const Matrix scores = scores_at(target_, points);
  if (scores.size() == 0) {
    gradient.setZero();
    return INFINITY;
  }
  const PointSet x(points, scores);
  const SteinField field = stein_field(kernel_, x, x, weights);
  // On a Gaussian, the root mean square score is one over the standard deviation.
  const double length =
      std::min(kernel_.bandwidth.value_or(1), std::sqrt(scores.size()) / scores.norm());
  gradient = (2 * weights).asDiagonal() *
             (field.by_point + hessian_products(target_, points, field.by_score, length));
  return accurate_dot(weights, field.values);
}

Matrix hessian_products(const Target& target, const MatrixView& points,
                        const MatrixView& directions, double length) {
  const Index n = points.rows();
  Vector steps(n);
  Matrix probes(2 * n, points.cols());
  for (Index i = 0; i < n; ++i) {
    // The step balances the difference's error against the rounding of the point.
    const double reach = 1 + points.row(i).cwiseAbs().maxCoeff() / length;
    const double size = directions.row(i).norm();
    steps[i] = size > 0 ? length * std::cbrt(0x1p-52 * reach) / size : 1;
    probes.row(i) = points.row(i) + steps[i] * directions.row(i);
    probes.row(n + i) = points.row(i) - steps[i] * directions.row(i);
  }
  Vector log_density(2 * n);
  Matrix scores(2 * n, points.cols());
  target.evaluate(probes, log_density, scores);
  Matrix products(n, points.cols());
  for (Index i = 0; i < n; ++i) {
    products.row(i) = (scores.row(i) - scores.row(n + i)) / (2 * steps[i]);
    const bool crosses_a_wall = !std::isfinite(log_density[i] + log_density[n + i]);
    if (crosses_a_wall) products.row(i).setZero();
  }
  return products;
}

}  // namespace radonflow
