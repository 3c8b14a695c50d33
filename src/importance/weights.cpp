#include "importance/weights.hpp"

#include <algorithm>
#include <cmath>

#include "backend/products.hpp"
#include "core/linear_algebra.hpp"

namespace radonflow {

Vector shares_of(const VectorView& log_weights) {
  const double top = log_weights.maxCoeff();
  if (std::isinf(top)) return Vector::Zero(log_weights.size());
  const Vector weights = relative_weights(log_weights, top);
  return weights / weights.sum();
}

double effective_size(const VectorView& weights) {
  return weights.any() ? weights.sum() * weights.sum() / weights.squaredNorm() : 0;
}

double log_cap(const Vector& log_weights, double greatest_share) {
  Vector sorted = log_weights(heavier_than(log_weights, -HUGE_VAL));
  std::ranges::sort(sorted);
  double cap = sorted[0], below = 0;  // the sum of the lighter ones, as a multiple of this one
  for (Index i = 1; i < sorted.size(); ++i) {
    below = (below + 1) * std::exp(sorted[i - 1] - sorted[i]);
    if (greatest_share * (below + sorted.size() - i) >= 1) cap = sorted[i];
  }
  return cap;
}

double tail_index(Vector log_weights) {
  const Index finite = log_weights.array().isFinite().count();
  const auto count = std::min<Index>(3 * std::sqrt(finite), finite / 5);
  if (count == 0) return HUGE_VAL;
  std::ranges::nth_element(log_weights, log_weights.begin() + count, std::greater());
  return log_weights.head(count).mean() - log_weights[count];
}

std::vector<Index> resampled(const Vector& weights, Index count, Random random) {
  std::vector<Index> rows = systematic_rows(weights, count, random.stream(0));
  for (Index i = count - 1; i > 0; --i) std::swap(rows[i], rows[random.below(i + 1)]);
  return rows;
}

std::vector<Index> heavier_than(const Vector& weights, double least) {
  std::vector<Index> rows;
  for (Index i = 0; i < weights.size(); ++i) {
    if (weights[i] > least) rows.push_back(i);
  }
  return rows;
}

std::pair<std::vector<Index>, double> thinned_rows(const Vector& weights, Index most) {
  const double gap = weights.sum() / most;
  std::vector<Index> rows;
  double ahead = gap / 2;
  for (Index i = 0; i < weights.size(); ++i) {
    if ((ahead -= std::min(weights[i], gap)) >= 0) continue;
    rows.push_back(i);
    ahead += gap;
  }
  return {std::move(rows), gap};
}

Cloud Cloud::of(const MatrixView& points, const Vector& weights, Index most) {
  const auto [rows, gap] = thinned_rows(weights, most);
  const Vector kept = weights(rows).cwiseMax(gap);
  return {points(rows, Eigen::indexing::all), kept / kept.sum()};
}

Matrix Cloud::covariance() const {
  const Matrix rows = weights.cwiseSqrt().asDiagonal() * offsets();
  return backend::product(backend::transposed(rows), rows);
}

Matrix Cloud::whitened(double* log_determinant) const {
  Matrix spread = covariance();
  std::optional<Cholesky> factor;
  for (double ridge = 1e-13; !factor; ridge *= 1e3) {
    spread.diagonal() = spread.diagonal().array() * (1 + ridge) + ridge * 1e-200;
    factor = Cholesky::of(spread);
  }
  if (log_determinant != nullptr) *log_determinant = factor->log_determinant;
  return backend::product(offsets(), backend::product(factor->inverse, factor->lower));
}

}  // namespace radonflow
