#include "balancing/joint_law.hpp"

#include <cmath>

#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "balancing/marginals.hpp"
#include "balancing/products.hpp"
#include "core/linear_algebra.hpp"

namespace radonflow::balancing {
namespace {

constexpr double product_weight = 0.15;
constexpr double least_variance = 0.02;  // what is left across a ridge is mostly the scores' noise

}  // namespace

void JointLaw::add_terms(const IndexVector& line, Index n, Mismatches& terms) const {
  if (scores.cols() < 2) return;
  Matrix sizes = Matrix::Zero(scores.rows(), 5);
  sizes.col(0) = scores.rowwise().maxCoeff();
  sizes.col(1) = scores.rowwise().minCoeff();
  sizes.col(2) = scores.rowwise().norm();
  sizes.col(3) = lengths.array().log1p();
  if (products.size() > 0) {
    const Spectrum spectrum(products);
    const Vector variances = spectrum.values.array().max(0.0) + least_variance;
    const Matrix whitened =
        backend::product(scores, spectrum.with_values(variances.cwiseSqrt().cwiseInverse()));
    sizes.col(4) = whitened.rowwise().norm();
    terms.push_back(std::make_unique<ProductMismatch>(
        whitened(line, Eigen::indexing::all),
        spectrum.with_values(spectrum.values.cwiseQuotient(variances)), n, product_weight));
  }
  terms.push_back(std::make_unique<MarginalMismatch>(sizes.cast<float>().cast<double>(), weights,
                                                     line, n, 2 / std::sqrt(n)));
}

Matrix second_moments(const MatrixView& points, const VectorView& weights) {
  Matrix weighted = large_matrix(points.rows(), points.cols());
  backend::scale_rows(points, weights, weighted);
  return backend::product(backend::transposed(weighted), points);
}

}  // namespace radonflow::balancing
