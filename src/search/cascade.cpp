#include "search/cascade.hpp"

#include <cmath>

#include "backend/elementwise.hpp"
#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "base/normal.hpp"
#include "core/linear_algebra.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

using backend::product;
using backend::transposed;

// The slope of f is linear between knots, and there is one more node between every two.
constexpr Index knots = 49, cells = 2 * (knots - 1);
constexpr double margin = 0.15;     // of the points' range, on either side
constexpr double stiffness = 1e-4;  // in points: it carries the slope on where there are none

using Cells = Eigen::Array<double, cells, 1>;

/// Even steps in the bulk, and geometric ones in long tails.
Vector nodes_for(const Vector& values) {
  const double spread = quantile(values, 0.97) - quantile(values, 0.03), unit = spread / 2 + 1e-300;
  const double low = std::asinh(values.minCoeff() / unit),
               high = std::asinh(values.maxCoeff() / unit);
  const double more = margin * (high - low);
  return unit * Vector::LinSpaced(cells + 1, low - more, high + more).array().sinh();
}

Index cell_of(const double* nodes, double x) {
  return std::upper_bound(nodes + 1, nodes + cells, x) - nodes - 1;
}

/// The least squares fit of `scores` by slopes at the knots, and then by the earlier coordinates.
Vector regression(const MatrixView& x, const Matrix& squares, Index j, const double* nodes,
                  const Vector& scores) {
  Matrix gram = Matrix::Zero(knots + j, knots + j), crossed = Matrix::Zero(knots, j);
  Vector moments = Vector::Zero(knots + j);
  for (Index i = 0; i < x.rows(); ++i) {
    const Index k = cell_of(nodes, x(i, j)) / 2;
    const double share = (x(i, j) - nodes[2 * k]) / (nodes[2 * k + 2] - nodes[2 * k]);
    const Eigen::Vector2d hats(1 - share, share);
    gram.block<2, 2>(k, k) += hats * hats.transpose();
    crossed.middleRows<2>(k) += hats * x.row(i).head(j);
    moments.segment<2>(k) += scores[i] * hats;
    moments.tail(j) += scores[i] * x.row(i).head(j).transpose();
  }
  for (Index k = 0; k + 1 < knots; ++k)
    gram.block<2, 2>(k, k) += stiffness * Eigen::Matrix2d{{1, -1}, {-1, 1}};
  gram.bottomLeftCorner(j, knots) = crossed.transpose();
  gram.bottomRightCorner(j, j) = squares.topLeftCorner(j, j);
  gram.diagonal().tail(j) *= 1 + 1e-9;
  const auto factor = Cholesky::of(gram);
  return factor ? Vector(factor->inverse * moments) : Vector::Zero(knots + j);
}

}  // namespace

/// q_j at one point, whose earlier coordinates are set.
class Cascade::Conditional {
 public:
  Conditional(const Cascade& cascade, const double* point, Index j)
      : nodes_(&cascade.nodes_(j, 0)) {
    const double tilt = cascade.couplings_.row(j).head(j).dot(Vector::Map(point, j));
    levels_ = cascade.levels_.row(j).transpose() + tilt * nodes_;
    levels_.array() -= levels_.maxCoeff();
    Nodes heights = levels_;
    backend::apply_exp(heights);
    const Cells rises = levels_.tail<cells>() - levels_.head<cells>();
    masses_ = (nodes_.tail<cells>() - nodes_.head<cells>()).array() *
              (rises.abs() > 1e-8)
                  .select((heights.tail<cells>() - heights.head<cells>()).array() / rises,
                          heights.head<cells>().array());
  }

  [[nodiscard]] double mean() const {
    return (nodes_.tail<cells>() + nodes_.head<cells>()).dot(masses_.matrix()) / 2 / masses_.sum();
  }

  [[nodiscard]] double log_density(double x) const {
    if (!(x >= nodes_[0] && x <= nodes_[cells])) return -HUGE_VAL;
    const Index k = cell_of(nodes_.data(), x);
    return std::lerp(levels_[k], levels_[k + 1], (x - nodes_[k]) / (nodes_[k + 1] - nodes_[k])) -
           std::log(masses_.sum());
  }

  [[nodiscard]] double quantile(double level) const {
    double left = level * masses_.sum();
    Index k = 0;
    while (k + 1 < cells && left > masses_[k]) left -= masses_[k++];
    const double share = std::min(left / masses_[k], 1.0), rise = levels_[k + 1] - levels_[k];
    const double along = std::log1p(share * std::expm1(rise)) / rise;
    return std::lerp(nodes_[k], nodes_[k + 1], along >= 0 && along <= 1 ? along : share);
  }

 private:
  using Nodes = Eigen::Matrix<double, cells + 1, 1>;

  Eigen::Map<const Nodes> nodes_;
  Nodes levels_;
  Cells masses_;
};

Cascade::Cascade(Map map, const Particles& points) : map_(std::move(map)) {
  Particles left = map_.from_target(points);
  Matrix& x = left.points;
  const Index count = x.rows(), dim = x.cols();
  centre_ = Vector::NullaryExpr(
      dim, [&](Index j) { return (quantile(x.col(j), 0.03) + quantile(x.col(j), 0.97)) / 2; });
  x.rowwise() -= centre_.transpose();
  const Matrix squares = product(transposed(x), x);
  nodes_.resize(dim, cells + 1);
  levels_.setZero(dim, cells + 1);
  couplings_.setZero(dim, dim);
  for (Index j = dim - 1; j >= 0; --j) {
    nodes_.row(j) = nodes_for(x.col(j));
    const double* nodes = &nodes_(j, 0);
    const Vector fit = regression(x, squares, j, nodes, left.scores.col(j));
    couplings_.row(j).head(j) = fit.tail(j);
    for (Index c = 0; c < cells; ++c) {
      const Index k = c / 2;
      const double share =
          ((nodes[c] + nodes[c + 1]) / 2 - nodes[2 * k]) / (nodes[2 * k + 2] - nodes[2 * k]);
      levels_(j, c + 1) =
          levels_(j, c) + (nodes[c + 1] - nodes[c]) * std::lerp(fit[k], fit[k + 1], share);
    }
    // The score of q_j in an earlier coordinate k is b_jk (x_j − E x_j).
    backend::parallel_for(count, [&](Index i) {
      left.scores.row(i).head(j) -=
          (x(i, j) - Conditional(*this, &x(i, 0), j).mean()) * couplings_.row(j).head(j);
    });
  }
}

Vector Cascade::log_density(const MatrixView& points) const {
  Particles z = map_.from_target({points, {}, Vector::Zero(points.rows()), {}});
  z.points.rowwise() -= centre_.transpose();
  Vector levels = -z.log_density;
  backend::parallel_for(points.rows(), [&](Index i) {
    for (Index j = 0; j < points.cols(); ++j)
      levels[i] += Conditional(*this, &z.points(i, 0), j).log_density(z.points(i, j));
  });
  return levels.array().isNaN().select(-HUGE_VAL, levels);
}

Matrix Cascade::drawn(Matrix z) const {
  backend::parallel_for(z.rows(), [&](Index i) {
    for (Index j = 0; j < z.cols(); ++j)
      z(i, j) = Conditional(*this, &z(i, 0), j).quantile(normal_cdf(z(i, j)));
  });
  return map_.points_to_target(z.rowwise() + centre_.transpose());
}

void Cascade::persist(Archive& archive) {
  archive("map", map_);
  archive("centre", centre_);
  archive("nodes", nodes_);
  archive("levels", levels_);
  archive("couplings", couplings_);
}

Matrix smeared(const Matrix& draws, Index count, Random random) {
  const Vector lowest = draws.colwise().minCoeff(), highest = draws.colwise().maxCoeff();
  Matrix points(count, draws.cols());
  for (auto point : points.rowwise()) {
    point = draws.row(random.below(draws.rows()));
    const double share = std::pow(draws.cols(), -random.uniform()) / 2;
    for (Index j = 0; j < draws.cols(); ++j) {
      if (random.uniform() < share) point[j] = std::lerp(lowest[j], highest[j], random.uniform());
    }
  }
  return points;
}

}  // namespace radonflow
