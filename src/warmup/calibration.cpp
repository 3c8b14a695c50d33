#include "warmup/calibration.hpp"

#include <cmath>

#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "core/linear_algebra.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

using backend::product;
using backend::transposed;

constexpr Index rows_for_each_variate = 20, most_shapes = 8;
constexpr double most_work = 6e9;  // rows × variates²
constexpr double shape_reach = 2.5;

/// In order of use: d for the means, d + 1 for the variances, `shapes` for each marginal, and one
/// for each pair of coordinates.
struct Plan {
  Index dim, shapes = 0;
  bool variances = false, pairs = false;

  Plan(Index dim, Index budget) : dim(dim), variances(2 * dim + 1 <= budget) {
    pairs = dim * (dim - 1) / 2 + 6 * dim < budget;
    if (variances) shapes = std::min(most_shapes, (budget - size()) / dim);
  }
  [[nodiscard]] Index size() const {
    return dim + (variances ? dim + 1 : 0) + shapes * dim + (pairs ? dim * (dim - 1) / 2 : 0);
  }
};

Matrix control_variates(const Particles& draws, const Coordinates& coordinates, const Plan& plan) {
  const Index dim = plan.dim;
  const Matrix positions = coordinates.along_marginals(draws.points);
  const Matrix slopes = coordinates.along_marginals(draws.scores);
  const double width = 2 * shape_reach / std::max<Index>(plan.shapes, 1);
  Matrix variates(draws.points.rows(), plan.size());
  backend::parallel_rows(variates.rows(), 0.7 * plan.size(), [&](Index i) {
    const auto z = draws.points.row(i).array();
    const auto s = draws.scores.row(i).array();
    const auto p = positions.row(i).array();
    const auto a = slopes.row(i).array();
    Index filled = 0;
    const auto next = [&](Index size) {
      return variates.row(i).segment((filled += size) - size, size);
    };
    next(dim) = s;
    if (plan.variances) {
      next(dim) = p * a + 1;
      next(1)[0] = (z * s + 1).sum();
    }
    for (Index k = 0; k < plan.shapes; ++k) {
      // φ′ rises from 0 to 1 across one cell, so φ is flat, then quadratic, then linear.
      const auto past = p + (shape_reach - k * width);
      const auto ramp = past.max(0.0).min(width);
      next(dim) = (ramp * (past - ramp / 2) * a + ramp) * (1 / width);
    }
    for (Index j = 1; j < dim && plan.pairs; ++j) next(j) = z[j] * s.head(j) + s[j] * z.head(j);
  });
  return variates;
}

/// Whether each mean is within chance of zero. The ratios follow Student's t.
bool means_vanish(const Matrix& group_means) {
  const Eigen::ArrayXd ratios = column_means(group_means).array().square() * (group_count - 1) /
                                (column_variances(group_means).array() + 1e-300);
  return (ratios < 18 + 3 * std::log(ratios.size())).all();
}

}  // namespace

Matrix plain_weights(Index rows) {
  Matrix weights = Matrix::Zero(rows, group_count);
  for (Index i = 0; i < rows; ++i) weights(i, i % group_count) = 1.0 * group_count / rows;
  return weights;
}

std::optional<Matrix> calibrated_weights(const Particles& draws, const Coordinates& coordinates) {
  const Index n = draws.points.rows();
  const Index budget = std::min<Index>(n / rows_for_each_variate, std::sqrt(most_work / n));
  if (draws.points.cols() > budget) return {};
  Matrix variates = control_variates(draws, coordinates, Plan(draws.points.cols(), budget));
  const Index size = variates.cols();
  Matrix group_means = Matrix::Zero(group_count, size);
  for (Index i = 0; i < n; i += group_count) group_means += variates.middleRows(i, group_count);
  group_means *= 1.0 * group_count / n;
  if (!means_vanish(group_means)) return {};

  Matrix weights = plain_weights(n);
  backend::parallel_for(2, 0.02 * n * size * size, [&](Index half) {
    using EveryOther = Eigen::Map<Matrix, 0, Eigen::OuterStride<>>;
    EveryOther own(&variates(half, 0), n / 2, size, {2 * size});
    const EveryOther own_means(&group_means(half, 0), group_count / 2, size, {2 * size});
    const EveryOther other_means(&group_means(1 - half, 0), group_count / 2, size, {2 * size});
    own.rowwise() -= column_means(own_means).transpose();
    Matrix gram = product(transposed(own), own);
    gram.diagonal() = gram.diagonal().array() * (1 + 0.02 * size / n) + 1e-9;
    const auto factors = Cholesky::of(gram);
    if (!factors) {
      weights(half, 0) = NAN;
      return;
    }
    const Matrix shifts = product(own, product(factors->inverse, transposed(other_means)));
    for (Index i = 0; i < n / 2; ++i) {
      for (Index k = 0; k < group_count / 2; ++k)
        weights(2 * i + half, 2 * k + 1 - half) = -shifts(i, k);
    }
  });
  if (!weights.allFinite()) return {};
  return weights;
}

}  // namespace radonflow
