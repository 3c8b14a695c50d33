#include "sampler/moment_goals.hpp"

#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

using backend::product;
using backend::transposed;

constexpr Index most_covariances = 512, block = 128;

Vector column_dots(const Matrix& a, const Matrix& b) {
  Eigen::RowVectorXd sums = Eigen::RowVectorXd::Zero(a.cols());
  for (Index i = 0; i < a.rows(); ++i) sums += a.row(i).cwiseProduct(b.row(i));
  return sums;
}

}  // namespace

// E s (z − m)ᵀ = −I, so the covariance is that of z + βs with z, plus β.
MomentGoals::MomentGoals(const Particles& draws, const Marginals& marginals, Index n) {
  const auto& [points, weights, log_density, scores] = draws;
  const Index dim = points.cols();
  const Vector beta = column_variances(scores).cwiseMax(0.25).cwiseInverse();
  mean_ = points.transpose() * weights + beta.cwiseProduct(scores.transpose() * weights);

  const Matrix& directions = marginals.directions;
  const bool has_covariance = n > 2 * dim && dim <= most_covariances;
  Matrix products;
  if (has_covariance || directions.size() > 0) products = beta.asDiagonal();
  variances_ = beta;
  for (Index first = 0; first < points.rows(); first += block) {
    const Index size = std::min(block, points.rows() - first);
    const Matrix offsets = points.middleRows(first, size).rowwise() - mean_.transpose();
    const Matrix sharp = weights.segment(first, size).asDiagonal() *
                         (offsets + scores.middleRows(first, size) * beta.asDiagonal());
    variances_ += column_dots(sharp, offsets);
    if (products.size() > 0) backend::add_product(1, transposed(sharp), offsets, products);
  }
  mean_square_ = variances_.sum() + mean_.squaredNorm();
  if (has_covariance) {
    covariance_ = (products + products.transpose()) / 2;
  } else if (directions.size() > 0) {
    variances_ = product(directions, products).cwiseProduct(directions).rowwise().sum();
  }
}

void MomentGoals::approach(MatrixSpan points, const Marginals& marginals) const {
  if (points.rows() < 2) return;
  const Matrix offsets = centred(points);
  const Vector larger = variances_.cwiseMax(1.0);
  if (covariance_.size() > 0) {
    Matrix gaps = covariance_ - product(transposed(offsets), offsets) / points.rows();
    const Vector scales = (2 * larger).cwiseSqrt().cwiseInverse();
    gaps = scales.asDiagonal() * gaps * scales.asDiagonal();
    backend::multiply(offsets, gaps, points);
  } else {
    const bool is_oblique = marginals.directions.size() > 0;
    Matrix moves = is_oblique ? product(offsets, transposed(marginals.directions)) : offsets;
    const Vector found = column_variances(moves);
    backend::scale_columns(moves, (variances_ - found).cwiseQuotient(larger + found.cwiseMax(1.0)));
    if (is_oblique) {
      backend::scale_columns(moves, marginals.shares);
      moves = product(moves, marginals.directions);
    }
    points = moves;
  }
  points += offsets.rowwise() + mean_.transpose();
}

void MomentGoals::persist(Archive& archive) {
  archive("mean", mean_);
  archive("variances", variances_);
  archive("covariance", covariance_);
}

}  // namespace radonflow
