#include "maps/radial.hpp"

#include <cmath>

#include "backend/threads.hpp"
#include "core/statistics.hpp"
#include "maps/marginal_law.hpp"

namespace radonflow {
namespace {

constexpr int newton_steps = 30, elliptical_rounds = 2;

}  // namespace

// The quantiles of |z|² are Wilson and Hilferty's.
Radial Radial::fit(const Particles& draws) {
  const auto dim = static_cast<double>(draws.points.cols());
  const Vector log_radii = draws.points.rowwise().norm().array().log();
  const Vector slopes = draws.points.cwiseProduct(draws.scores).rowwise().sum().array() + dim;
  const NormalScores law = normal_scores(ScoreCurve(log_radii, slopes));
  const double spread = 2 / (9 * dim);
  const Eigen::ArrayXd squares =
      dim * (1 - spread + std::sqrt(spread) * law.z.array()).max(0.1).cube();
  const Eigen::ArrayXd stretches = law.values.array() - squares.log() / 2;
  Radial radial;
  if (squares.size() < 2) return radial;
  const double growth =
      ((squares - squares.mean()) * stretches).mean() / variance(squares.matrix());
  if (!(growth > 0 && std::isfinite(growth))) return radial;
  radial.growth_ = growth;
  radial.offset_ = stretches.mean() - growth * squares.mean();
  return radial;
}

std::pair<double, double> Radial::log_determinant(double square, Index dim) const {
  const double along = 1 + 2 * growth_ * square;
  return {dim * (offset_ + growth_ * square) + std::log(along), 2 * growth_ * (dim + 2 / along)};
}

void Radial::to_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const {
  if (is_identity()) return;
  backend::parallel_for(points.rows(), [&](Index i) {
    auto z = points.row(i);
    const double square = z.squaredNorm(), stretch = std::exp(offset_ + growth_ * square);
    if (scores.size() + log_density.size() > 0) {
      const auto [value, slope] = log_determinant(square, z.size());
      if (log_density.size() > 0) log_density[i] -= value;
      if (scores.size() > 0) {
        auto s = scores.row(i);
        s -= slope * z;
        s = (s - 2 * growth_ * s.dot(z) / (1 + 2 * growth_ * square) * z) / stretch;
      }
    }
    z *= stretch;
  });
}

// v = log |z|² solves v + 2a exp(v) = log |y|² − 2c, and Newton's method descends to it from above.
void Radial::from_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const {
  if (is_identity()) return;
  backend::parallel_for(points.rows(), [&](Index i) {
    auto z = points.row(i);
    const double level = std::log(z.squaredNorm() + 1e-300) - 2 * offset_;
    double v = std::min(level, std::log1p(std::abs(level) / (2 * growth_)));
    for (int step = 0; step < newton_steps; ++step) {
      const double term = 2 * growth_ * std::exp(v), change = (v + term - level) / (1 + term);
      v -= change;
      if (!(change > 1e-8)) break;
    }
    const double square = std::exp(v), stretch = std::exp(offset_ + growth_ * square);
    z /= stretch;
    const auto [value, slope] = log_determinant(square, z.size());
    if (log_density.size() > 0) log_density[i] += value;
    if (scores.size() == 0) return;
    auto s = scores.row(i);
    s = stretch * s + (2 * growth_ * stretch * s.dot(z) + slope) * z;
  });
}

void Radial::persist(Archive& archive) {
  archive("offset", offset_);
  archive("growth", growth_);
}

void fit_elliptical(Whitening& whitening, const Particles& draws) {
  for (int round = 0; round < elliptical_rounds; ++round) {
    Particles z{draws.points, {}, {}, draws.scores};
    whitening.from_target(z.points, z.scores, z.log_density);
    Eigen::RowVectorXd middle = Eigen::RowVectorXd::Zero(z.points.cols());
    for (Index j = 0; j < middle.size() && round == 0; ++j)
      middle[j] = quantile(z.points.col(j), 0.5);
    for (Index i = 0; i < z.points.rows(); ++i) {
      const double distance = (z.points.row(i) - middle).norm() + 1e-150;
      const double factor = std::sqrt((z.scores.row(i).norm() + 1e-150) / distance);
      z.points.row(i) = middle + factor * (z.points.row(i) - middle);
      z.scores.row(i) /= factor;
    }
    whitening.to_target(z.points, z.scores, z.log_density);
    whitening.fit(z, false);
    whitening.recentre(whitening.way_to_the_centre(z, 1));
  }
}

}  // namespace radonflow
