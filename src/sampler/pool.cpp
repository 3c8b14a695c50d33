#include "sampler/pool.hpp"

#include <cmath>
#include <utility>

#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "balancing/balanced_rows.hpp"
#include "core/particles.hpp"

namespace radonflow {
namespace {

// A flow's error in one coordinate is that of independent draws times the variance of score + z.
// These bound the largest such variance, for a flow that needs no balanced start, and for any.
constexpr double smooth_roughness = 0.05;
constexpr double greatest_roughness = 1;
// Errors that no longer matter, as shares of those of independent draws. Within them the flow is
// preferred, since it also spreads the particles evenly in ways that marginals do not show.
const Errors negligible{0.03, 0.08, 0.16};
// How much of a disagreement may be put down to the draws: more, the less a flow could be off.
constexpr double least_chance = 0.12, most_chance = 0.5;
constexpr Index oblique_count = 16;

/// A rejected move repeats a draw. Its weight goes to one copy, so that no point is chosen twice.
Vector weights_without_repeats(const Harvest& harvest) {
  const Matrix& points = harvest.draws.points;
  Vector weights = harvest.draws.weights;
  if (harvest.weights.size() > 0) weights = harvest.weights.rowwise().mean();
  for (Index i = harvest.chains; i < weights.size(); ++i) {
    if (points.row(i) == points.row(i - harvest.chains))
      weights[i] += std::exchange(weights[i - harvest.chains], 0);
  }
  return weights;
}

/// What marginals do not show of whitened points: the radius, the largest coordinate, a few oblique
/// directions and their products. Its last column is the radius again.
Matrix joint_columns(const MatrixView& z) {
  const Matrix oblique = backend::product(z, Random(0).normal_matrix(z.cols(), oblique_count));
  Vector radii(z.rows());
  backend::row_dots(z, z, radii);
  Matrix columns(z.rows(), 3 * oblique_count / 2 + 3);
  columns << oblique,
      oblique.leftCols(oblique_count / 2).cwiseProduct(oblique.rightCols(oblique_count / 2)),
      z.cwiseAbs().rowwise().maxCoeff(), radii, radii;
  return columns;
}

}  // namespace

Pool::Pool(Harvest draws, Index n, Random random)
    : harvest(std::move(draws)), meets_walls(harvest.meets_walls), finding(harvest.finding) {
  const Particles& z = harvest.draws;
  backend::ColumnMoments moments;
  moments.measure(z.points, z.scores, z.weights);
  roughness_ = (moments.variance() + moments.score_variance() + 2 * moments.covariance())
                   .cwiseAbs()
                   .maxCoeff();
  harvest.draws.weights = weights_without_repeats(harvest);
  rows.points.resize(n, 0);

  std::vector<Index> distinct;
  for (const Index row : random.permutation(z.points.rows())) {
    if (z.weights[row] != 0 && std::ssize(distinct) < n) distinct.push_back(row);
  }
  if (!suits_a_flow() || roughness_ > smooth_roughness || std::ssize(distinct) < n) {
    balance_rows(random.stream(1));
    return;
  }
  take_rows(Eigen::Map<IndexVector>(distinct.data(), n));
  // Each column that the rows must match leaves them fewer ways to match the others.
  rows_errors = Errors(0.2, 0.6, 1) * std::min(0.4, 0.02 * std::sqrt(harvest.columns.cols())) / n;
}

// Chains that are stuck may leave fewer than n distinct draws, which are then repeated.
void Pool::balance_rows(Random random) {
  if (std::exchange(are_rows_balanced, true)) return;
  const Particles& z = harvest.draws;
  const Index n = rows.points.rows(), count = std::min(n, (z.weights.array() > 0).count());
  const IndexVector distinct = balanced_rows(harvest.columns, z.weights, count, random, z.points);
  const IndexVector chosen =
      IndexVector::NullaryExpr(n, [&](Index i) { return distinct[i * count / n]; });
  take_rows(chosen);
  const Matrix columns = harvest.columns(chosen, Eigen::indexing::all);
  rows_errors = harvest.reference.compare(columns, rows.weights, 0).average;
}

void Pool::take_rows(const IndexVector& chosen) {
  rows = harvest.map.to_target(rows_of(harvest.draws, {chosen.begin(), chosen.end()}));
}

bool Pool::suits_a_flow() const {
  return regions == 1 && !meets_walls && !finding && roughness_ < greatest_roughness;
}

// Even a perfect set differs from the draws by their own error. But a large one could hide a worse
// flow, and the rows are the safer answer.
bool Pool::approves(const Particles& particles, const Target& target) const {
  const auto n = static_cast<double>(particles.points.rows());
  const Errors rival = rows_errors + negligible / n;
  const Reference& reference = harvest.reference;
  const auto found =
      reference.compare(judged_columns(target, particles.points, particles.log_density),
                        particles.weights, rival.maxCoeff());
  const Errors by_chance =
      (1.5 * reference.own_errors())
          .min((least_chance + most_chance * std::min(1.0, smooth_roughness / roughness_)) / n);
  if (found.worst > 1 || (found.average > by_chance + rival).any()) return false;

  // In the joint law it need only be as good as independent draws.
  const Reference joint(joint_columns(harvest.draws.points), Matrix());
  const auto jointly = joint.compare(
      joint_columns(harvest.map.points_from_target(particles.points)), particles.weights, 1 / n);
  return jointly.worst <= 1 && (jointly.average < 2 * joint.own_errors() + 1.5 / n).all();
}

void Pool::persist(Archive& archive) {
  Vector errors = rows_errors;
  archive("harvest", harvest);
  archive("rows", rows);
  archive("are_rows_balanced", are_rows_balanced);
  archive("rows_errors", errors);
  archive("regions", regions);
  archive("meets_walls", meets_walls);
  archive("finding", finding);
  archive("search_note", search_note);
  archive("log_integral", log_integral);
  archive("roughness", roughness_);
  rows_errors = errors;
}

}  // namespace radonflow
