#include "sampler/moment_goals.hpp"

#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

using backend::product;
using backend::transposed;

constexpr Index most_covariances = 512;

Vector column_dots(const Matrix& a, const Matrix& b) {
  Eigen::RowVectorXd sums = Eigen::RowVectorXd::Zero(a.cols());
  for (Index i = 0; i < a.rows(); ++i) sums += a.row(i).cwiseProduct(b.row(i));
  return sums;
}

}  // namespace

// E s (z − m)ᵀ = −I, so the covariance is that of z + βs with z, plus β.
MomentGoals::MomentGoals(const Particles& draws, const Marginals& marginals, Index n) {
  const Index dim = draws.points.cols();
  const Vector beta = column_variances(draws.scores).cwiseMax(0.25).cwiseInverse();
  Matrix sharp = draws.points + draws.scores * beta.asDiagonal();
  mean_ = sharp.transpose() * draws.weights;
  sharp = draws.weights.asDiagonal() * (sharp.rowwise() - mean_.transpose());
  const Matrix offsets = draws.points.rowwise() - mean_.transpose();
  variances_ = column_dots(sharp, offsets) + beta;
  mean_square_ = variances_.sum() + mean_.squaredNorm();

  const Matrix& directions = marginals.directions;
  if (n > 2 * dim && dim <= most_covariances) {
    const Matrix products = product(transposed(sharp), offsets);
    covariance_ = (products + products.transpose()) / 2;
    covariance_.diagonal() = variances_;
  } else if (directions.size() > 0) {
    variances_ = column_dots(product(sharp, transposed(directions)),
                             product(offsets, transposed(directions))) +
                 directions.cwiseAbs2() * beta;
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
