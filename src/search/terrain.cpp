#include "search/terrain.hpp"

#include <cmath>

#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

// How far out points are put down: in the target's own units, and in those of the first region.
constexpr double own_reach = 20, whitened_reach = 40;
constexpr double furthest_logit = 36;  // beyond it a double cannot tell a value from its bound

/// Whether the score is that of a uniform law's logit.
bool is_uniform(double logit, double score) {
  return std::abs(score + std::tanh(logit / 2)) < 1e-6;
}

/// A logit whose value lies at any order of magnitude from either bound, or from their middle.
double any_logit(Random& random) {
  const double size = furthest_logit * random.uniform();
  return std::copysign(random.below(4) == 0 ? std::exp(-size) : size, random.normal());
}

}  // namespace

Terrain::Terrain(const Target& target, const Chart& first, const Matrix& starts)
    : shape(first.region.affine),
      centre(first.centre()),
      origin(column_means(starts)),
      usual_level(quantile(first.region.chains.log_density, 0.5)),
      flat(Vector::Zero(target.dim())) {
  const Vector point = first.region.chains.points.row(0);
  const Matrix seen = target.constrain(point.transpose());
  hidden = point.unaryExpr([&](double value) { return (seen.array() == value).any() ? 0.0 : 1.0; });
  lower = upper = centre;
  include(centre);
  for (const auto& start : starts.rowwise()) include(start.transpose());
}

void Terrain::include(const VectorView& point) {
  const Vector margin = (hidden.array() > 0).select(hidden_stride * hidden, HUGE_VAL);
  lower = lower.cwiseMin(point - margin);
  upper = upper.cwiseMax(point + margin);
}

void Terrain::find_plateau(const Target& target, const Particles& chains, Random random) {
  const Index count = chains.points.rows();
  std::vector<Index> uniform;
  for (Index j = 0; j < target.dim(); ++j) {
    Index witnesses = 0;
    for (Index c = 0; c < count; ++c)
      witnesses += is_uniform(chains.points(c, j), chains.scores(c, j));
    if (hidden[j] > 0 && 4 * witnesses >= count) uniform.push_back(j);
  }
  if (uniform.empty()) return;
  Matrix points(plateau_cost, target.dim());
  for (Index i = 0; i < plateau_cost; ++i) {
    points.row(i) = chains.points.row(i % count);
    for (const Index j : uniform) points(i, j) = any_logit(random);
  }
  const Particles far = evaluated(target, std::move(points));
  for (const Index j : uniform) {
    for (Index i = 0; i < plateau_cost; ++i) {
      if (!std::isfinite(far.log_density[i]) || is_uniform(far.points(i, j), far.scores(i, j)))
        continue;
      flat[j] = 1;
      lower[j] = -furthest_logit;
      upper[j] = furthest_logit;
    }
  }
}

Matrix Terrain::scatter(Index count, Random random) const {
  const Index dim = centre.size();
  Matrix directions = Matrix::Zero(count, dim);
  for (auto direction : directions.rowwise()) {
    if (random.below(4) == 0) {  // modes often differ in only a few coordinates
      for (int k = 0; k < 3; ++k) direction[random.below(dim)] = random.normal();
    } else {
      random.fill_normal(direction.data(), dim);
    }
    direction *= std::pow(random.uniform(), random.below(2) == 0 ? 0.5 : 1.5) / direction.norm();
  }
  Matrix points = Map(shape).points_to_target(whitened_reach * directions);
  for (Index i = 0; i < count; ++i) {
    if (random.below(4) > 0) points.row(i) = origin.transpose() + own_reach * directions.row(i);
    for (Index j = 0; j < dim; ++j) {
      if (flat[j] > 0) {
        points(i, j) = any_logit(random);
      } else if (points(i, j) < lower[j] || points(i, j) > upper[j]) {
        points(i, j) = std::lerp(lower[j], upper[j], random.uniform());
      }
    }
  }
  return points;
}

double Terrain::sensible_share(const VectorView& move) const {
  return hidden_stride / std::max(hidden_stride, move.cwiseProduct(hidden).cwiseAbs().maxCoeff());
}

Matrix Terrain::clamped(Matrix points) const {
  for (auto row : points.rowwise())
    row = row.cwiseMax(lower.transpose()).cwiseMin(upper.transpose());
  return points;
}

void Terrain::persist(Archive& archive) {
  archive("shape", shape);
  archive("centre", centre);
  archive("origin", origin);
  archive("usual_level", usual_level);
  archive("hidden", hidden);
  archive("lower", lower);
  archive("upper", upper);
  archive("flat", flat);
}

}  // namespace radonflow
