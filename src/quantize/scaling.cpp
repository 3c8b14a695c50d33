#include "quantize/scaling.hpp"

#include <cmath>

#include "backend/rows.hpp"
#include "backend/threads.hpp"

namespace radonflow::compression {
namespace {

/// Σ_i weights_i · term(i), for terms that are rows of `dim` numbers.
template <class Term>
Vector weighted_mean(const VectorView& weights, Index dim, const Term& term) {
  const Index block = std::clamp<Index>((1 << 17) / dim, 32, 2048);
  Matrix parts(backend::block_count(weights.size(), block), dim);
  backend::parallel_blocks(weights.size(), block, [&](Index first, Index size) {
    Eigen::RowVectorXd sum = Eigen::RowVectorXd::Zero(dim);
    for (Index i = first; i < first + size; ++i) sum += weights[i] * term(i);
    parts.row(first / block) = sum;
  });
  return parts.colwise().sum();
}

Matrix mapped(const MatrixView& rows, const Vector& origin, const Vector& scale,
              const Vector& shift) {
  Matrix result = large_matrix(rows.rows(), rows.cols());
  backend::map_rows(rows, origin, scale, shift, result);
  return result;
}

}  // namespace

Scaling::Scaling(Index dim)
    : centre_(Vector::Zero(dim)),
      scales_(Vector::Ones(dim)),
      inverse_scales_(scales_),
      is_identity_(true) {}

Scaling::Scaling(const MatrixView& points, const VectorView& weights) : is_identity_(false) {
  Index heaviest = 0;
  weights.maxCoeff(&heaviest);
  const auto origin = points.row(heaviest);  // so that a constant column's spread is exactly zero
  centre_ = origin.transpose() +
            weighted_mean(weights, points.cols(), [&](Index i) { return points.row(i) - origin; });
  scales_ = weighted_mean(weights, points.cols(), [&](Index i) {
    return (points.row(i) - centre_.transpose()).cwiseAbs();
  });
  inverse_scales_ = scales_.unaryExpr([](double s) { return std::isnormal(s) ? 1 / s : 0.0; });
}

Scaling Scaling::chosen(std::optional<bool> standardize, const std::optional<Kernel>& kernel,
                        const MatrixView& points, const VectorView& weights) {
  const bool has_bandwidth = kernel && kernel->bandwidth;
  return standardize.value_or(!has_bandwidth) ? Scaling(points, weights) : Scaling(points.cols());
}

Matrix Scaling::apply(const MatrixView& points) const {
  return mapped(points, centre_, inverse_scales_, {});
}

Matrix Scaling::undo(const MatrixView& scaled) const {
  return mapped(scaled, {}, scales_, centre_);
}

Matrix Scaling::apply_to_scores(const MatrixView& scores) const {
  return mapped(scores, {}, scales_, {});
}

Matrix Scaling::apply(const MatrixView& points, const Eigen::Ref<const IndexVector>& rows) const {
  Matrix scaled = large_matrix(rows.size(), points.cols());
  backend::parallel_for(rows.size(), [&](Index i) {
    const auto row = (points.row(rows[i]).transpose() - centre_).cwiseProduct(inverse_scales_);
    if (is_identity_) {
      scaled.row(i) = row;
    } else {
      scaled.row(i) = row.cast<float>().cast<double>();
    }
  });
  return scaled;
}

}  // namespace radonflow::compression
