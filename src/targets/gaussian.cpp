#include <cmath>
#include <numbers>

#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "core/linear_algebra.hpp"
#include "radonflow/targets.hpp"

namespace radonflow::targets {
namespace {

constexpr Index block_rows = 64;

Index common_dim(const std::vector<Gaussian>& components) {
  require(!components.empty(), "a mixture needs at least one component");
  for (const Gaussian& component : components) {
    require(component.dim() == components[0].dim(), "a mixture's components differ in dimension");
  }
  return components[0].dim();
}

}  // namespace

Gaussian::Gaussian(Vector mean, const MatrixView& covariance)
    : Distribution(mean.size()), mean_(std::move(mean)) {
  require_points("mean", mean_.transpose());
  require_points("cov", covariance);
  require(covariance.cols() == dim() && (covariance.rows() == 1 || covariance.rows() == dim()),
          "cov has shape (", covariance.rows(), ", ", covariance.cols(), "), but mean has ", dim(),
          " entries");
  if (covariance.rows() == 1) {
    variances_ = covariance.row(0);
  } else if (covariance == Matrix(covariance.diagonal().asDiagonal())) {
    variances_ = covariance.diagonal();
  } else {
    require(covariance.isApprox(covariance.transpose(), 1e-6), "cov must be symmetric");
    const Spectrum spectrum(covariance);
    variances_ = spectrum.values;
    axes_ = spectrum.vectors;
    precision_ = spectrum.with_values(variances_.cwiseInverse());
  }
  require(variances_.minCoeff() > 0, "cov must be positive definite, but has the eigenvalue ",
          variances_.minCoeff());
  if (axes_.size() == 0) precision_ = variances_.cwiseInverse().transpose();
  log_normaliser_ = -0.5 * (2 * std::numbers::pi * variances_.array()).log().sum();
}

Gaussian::Gaussian(const Vector& mean, double variance)
    : Gaussian(mean, Matrix::Constant(1, mean.size(), variance)) {}

void Gaussian::evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const {
  const double nanoseconds = 2 + 0.3 * dim() + 0.03 * precision_.size();
  const Index block = std::max(block_rows, 2048 / dim());
  backend::parallel_blocks(points.rows(), block, nanoseconds, [&](Index first, Index size) {
    thread_local std::vector<double> scratch;
    scratch.resize(std::max<size_t>(scratch.size(), (size + 1) * dim()));
    Eigen::Map<Vector> minus_ones(scratch.data(), dim());
    Eigen::Map<Matrix> offsets(scratch.data() + dim(), size, dim());
    auto block_scores = scores.middleRows(first, size);
    auto levels = log_density.segment(first, size);
    minus_ones.setConstant(-1);
    backend::map_rows(points.middleRows(first, size), mean_, minus_ones, Vector(), offsets);
    if (axes_.size() > 0) {
      backend::multiply(offsets, precision_, block_scores);
    } else {
      backend::map_rows(offsets, Vector(), precision_.row(0).transpose(), Vector(), block_scores);
    }
    backend::row_dots(offsets, block_scores, levels);
    levels = log_normaliser_ - 0.5 * levels.array();
  });
}

Matrix Gaussian::draw(Index count, Random random) const {
  Matrix points = random.normal_matrix(count, dim()) * variances_.cwiseSqrt().asDiagonal();
  if (axes_.size() > 0) points = backend::product(points, backend::transposed(axes_));
  return points.rowwise() + mean_.transpose();
}

Matrix Gaussian::covariance() const {
  if (axes_.size() == 0) return variances_.asDiagonal();
  const Matrix scaled = axes_ * variances_.asDiagonal();
  return backend::product(scaled, backend::transposed(axes_));
}

GaussianMixture::GaussianMixture(std::vector<Gaussian> components, const Vector& weights)
    : Distribution(common_dim(components)),
      components_(std::move(components)),
      weights_(normalised_weights("weights", weights, std::ssize(components_))) {}

void GaussianMixture::evaluate(const MatrixView& points, VectorSpan log_density,
                               MatrixSpan scores) const {
  const double nanoseconds = (20.0 + dim()) * weights_.size();
  backend::parallel_blocks(points.rows(), block_rows, nanoseconds, [&](Index first, Index size) {
    thread_local Vector part(block_rows);
    thread_local Matrix part_scores;
    part_scores.resize(block_rows, dim());
    log_density.segment(first, size).setConstant(-INFINITY);
    scores.middleRows(first, size).setZero();
    for (Index k = 0; k < weights_.size(); ++k) {
      if (weights_[k] == 0) continue;
      components_[k].evaluate(points.middleRows(first, size), part.head(size),
                              part_scores.topRows(size));
      const double log_weight = std::log(weights_[k]);
      for (Index i = 0; i < size; ++i) {
        const double term = part[i] + log_weight;
        if (term == -INFINITY) continue;
        double& total = log_density[first + i];
        const double ratio = std::exp(-std::abs(term - total));
        const double share = (term > total ? 1 : ratio) / (1 + ratio);
        total = std::max(term, total) + std::log1p(ratio);
        scores.row(first + i) = (1 - share) * scores.row(first + i) + share * part_scores.row(i);
      }
    }
  });
}

Matrix GaussianMixture::draw(Index count, Random random) const {
  Matrix points(count, dim());
  for (Index i = 0; i < count; ++i) {
    Index k = 0;
    for (double u = random.uniform(); k + 1 < weights_.size() && u > weights_[k]; ++k) {
      u -= weights_[k];
    }
    points.row(i) = components_[k].draw(1, random.stream(i));
  }
  return points;
}

}  // namespace radonflow::targets
