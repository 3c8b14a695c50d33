// The banana, the funnel, the Student t and the cube.
#include <cmath>
#include <numbers>

#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "radonflow/targets.hpp"

namespace radonflow::targets {
namespace {

constexpr double half_log_two_pi = 0.91893853320467274;
constexpr double funnel_sd = 3;

template <class Formula>
void evaluate_rows(const MatrixView& points, VectorSpan& log_density, MatrixSpan& scores,
                   const Formula& formula) {
  backend::parallel_rows(points.rows(), 8 + 0.5 * points.cols(),
                         [&](Index i) { log_density[i] = formula(points.row(i), scores.row(i)); });
}

template <class Row>
double banana_ridge(const Row& x) {
  const Index d = x.size();
  return (x.head(d - 1).squaredNorm() - static_cast<double>(d - 1)) / std::sqrt(d);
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
  evaluate_rows(points, log_density, scores, [&](auto x, auto score) {
    const double residual = x[last] - banana_ridge(x);
    score.head(last) = (2 * residual / std::sqrt(dim()) - 1) * x.head(last);
    score[last] = -residual;
    return -0.5 * (x.head(last).squaredNorm() + residual * residual) - dim() * half_log_two_pi;
  });
}

Matrix Banana::draw(Index count, Random random) const {
  Matrix points = random.normal_matrix(count, dim());
  for (Index i = 0; i < count; ++i) points(i, dim() - 1) += banana_ridge(points.row(i));
  return points;
}

void Funnel::evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const {
  const Index rest = dim() - 1;
  const double log_normaliser = -dim() * half_log_two_pi - std::log(funnel_sd);
  evaluate_rows(points, log_density, scores, [&](auto x, auto score) {
    const double precision = std::exp(-x[0]);
    const double spread = precision * x.tail(rest).squaredNorm();
    const double z = x[0] / funnel_sd;
    score[0] = 0.5 * (spread - rest) - z / funnel_sd;
    score.tail(rest) = -precision * x.tail(rest);
    return log_normaliser - 0.5 * (z * z + rest * x[0] + spread);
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
  evaluate_rows(points, log_density, scores, [&](auto x, auto score) {
    const double radius2 = x.squaredNorm();
    score = -(df_ + dim()) / (df_ + radius2) * x;
    return log_normaliser_ - 0.5 * (df_ + dim()) * std::log1p(radius2 / df_);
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
  evaluate_rows(points, log_density, scores, [](auto x, auto score) {
    score.setZero();
    return x.minCoeff() >= 0 && x.maxCoeff() <= 1 ? 0.0 : -HUGE_VAL;
  });
}

Matrix UniformCube::draw(Index count, Random random) const {
  Matrix points(count, dim());
  for (Index i = 0; i < points.size(); ++i) points.data()[i] = random.uniform();
  return points;
}

}  // namespace radonflow::targets
