// The banana, the funnel, the Student t and the cube.
#include <cmath>
#include <numbers>

#include "backend/buffer.hpp"
#include "backend/elementwise.hpp"
#include "backend/rows.hpp"
#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "radonflow/targets.hpp"

namespace radonflow::targets {
namespace {

constexpr double half_log_two_pi = 0.91893853320467274;
constexpr double funnel_sd = 3;

/// Calls formula(x, log density, scores, spare) on blocks of rows. `spare` has an entry for each.
template <class Formula>
void evaluate_blocks(const MatrixView& points, VectorSpan& log_density, MatrixSpan& scores,
                     const Formula& formula) {
  const Index block = 8 + 2048 / (points.cols() + 1) / 8 * 8;
  backend::parallel_blocks(points.rows(), block, [&](Index first, Index size) {
    thread_local backend::Scratch scratch;
    formula(points.middleRows(first, size), log_density.segment(first, size),
            scores.middleRows(first, size), scratch.vector(size));
  });
}

/// The mean of the banana's last coordinate, from the squared length of the others.
template <class Squares>
auto banana_ridge(const Squares& squares, Index dim) {
  return (squares - static_cast<double>(dim - 1)) * (1 / std::sqrt(dim));
}

// Marsaglia and Tsang (2000), with the shape raised by one so that any positive shape works.
double draw_gamma(double shape, Random& random) {
  const double centre = shape + 2.0 / 3;
  while (true) {
    const double z = random.normal();
    const double v = std::pow(1 + z / std::sqrt(9 * centre), 3);
    if (v > 0 && std::log(random.uniform()) < 0.5 * z * z + centre * (1 - v + std::log(v))) {
      return centre * v * std::pow(random.uniform(), 1 / shape);
    }
  }
}

}  // namespace

void Banana::evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const {
  const Index last = dim() - 1;
  evaluate_blocks(points, log_density, scores, [&](auto x, auto levels, auto slopes, auto spare) {
    backend::row_dots(x.leftCols(last), x.leftCols(last), levels);
    const auto residuals = x.col(last).array() - banana_ridge(levels.array(), dim());
    spare = 2 / std::sqrt(dim()) * residuals - 1;
    backend::scale_rows(x, spare, slopes);
    slopes.col(last) = -residuals;
    levels = -0.5 * (levels.array() + residuals.square()) - dim() * half_log_two_pi;
  });
}

Matrix Banana::draw(Index count, Random random) const {
  Matrix points = random.normal_matrix(count, dim());
  for (Index i = 0; i < count; ++i) {
    points(i, dim() - 1) += banana_ridge(points.row(i).head(dim() - 1).squaredNorm(), dim());
  }
  return points;
}

void Funnel::evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const {
  const Index rest = dim() - 1;
  const double log_normaliser = -dim() * half_log_two_pi - std::log(funnel_sd);
  evaluate_blocks(points, log_density, scores, [&](auto x, auto levels, auto slopes, auto spare) {
    constexpr double precision = 1 / (funnel_sd * funnel_sd);
    const auto first = x.col(0).array();
    spare = -first;
    backend::apply_exp(spare);
    spare = -spare;
    backend::scale_rows(x, spare, slopes);
    backend::row_dots(x.rightCols(rest), slopes.rightCols(rest), levels);
    slopes.col(0) = -0.5 * (levels.array() + rest) - precision * first;
    levels = log_normaliser + 0.5 * (levels.array() - first * (precision * first + rest));
  });
}

Matrix Funnel::draw(Index count, Random random) const {
  Matrix points = random.normal_matrix(count, dim());
  points.col(0) *= funnel_sd;
  for (Index i = 0; i < count; ++i) points.row(i).tail(dim() - 1) *= std::exp(points(i, 0) / 2);
  return points;
}

StudentT::StudentT(Index dim, double df) : Distribution(dim), df_(df) {
  require_positive("df", df);
  log_normaliser_ = std::lgamma((df + dim) / 2) - std::lgamma(df / 2) -
                    0.5 * dim * std::log(df * std::numbers::pi);
}

void StudentT::evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const {
  evaluate_blocks(points, log_density, scores, [&](auto x, auto levels, auto slopes, auto spare) {
    backend::row_dots(x, x, levels);
    spare = -(df_ + dim()) / (df_ + levels.array());
    backend::scale_rows(x, spare, slopes);
    levels *= 1 / df_;
    backend::apply_log1p(levels);
    levels = log_normaliser_ - 0.5 * (df_ + dim()) * levels.array();
  });
}

Matrix StudentT::draw(Index count, Random random) const {
  Matrix points = random.normal_matrix(count, dim());
  for (Index i = 0; i < count; ++i) {
    points.row(i) *= std::sqrt(df_ / (2 * draw_gamma(df_ / 2, random)));
  }
  return points;
}

void UniformCube::evaluate(const MatrixView& points, VectorSpan log_density,
                           MatrixSpan scores) const {
  evaluate_blocks(
      points, log_density, scores, [](auto x, auto levels, auto slopes, auto /*spare*/) {
        slopes.setZero();
        for (Index i = 0; i < x.rows(); ++i) {
          levels[i] = x.row(i).minCoeff() >= 0 && x.row(i).maxCoeff() <= 1 ? 0.0 : -HUGE_VAL;
        }
      });
}

Matrix UniformCube::draw(Index count, Random random) const {
  Matrix points(count, dim());
  for (Index i = 0; i < points.size(); ++i) points.data()[i] = random.uniform();
  return points;
}

}  // namespace radonflow::targets
