#include "adaptation/tail_probes.hpp"

#include <cmath>
#include <numeric>

#include "base/normal.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

constexpr double nearest = 1.8, furthest = 4.4;  // standard deviations under the map
// Falls of the log density. A probe is worth fitting down to the first, and its place holds enough
// mass to matter down to the second, which N(0, 1) reaches at its 0.03% point.
constexpr double deepest_fall = 12, telling_fall = 6;
// Misfits beyond the usual one: the first calls for a Newton step, and the second bars chains.
constexpr double settled_pull = 0.3, barring_misfit = 0.7;
constexpr double tolerable_poor_share = 0.1;
// Beyond this multiple of the usual misfit, a probe would only mislead a fit.
constexpr double wildest = 20;

// Beyond this many standard deviations lie 0.4% of the draws, a dozen or more. A tail that has
// under this share of its due is suspect, and so many probes weigh it.
constexpr double far_tail = 2.65, suspect_share = 0.55;
constexpr Index weighing_probes = 32;

Vector misfits_of(const Particles& z) { return (z.points + z.scores).rowwise().norm(); }

/// The target's density over the map's with a scale at `place`, relative to the draws' own. It errs
/// on the high side, by all that a Newton step in the other coordinates would promise.
double density_ratio(const Trace& trace, Index scale, double place, const Target& mapped) {
  const Matrix sources = trace.points().bottomRows(weighing_probes);
  Matrix points = sources, rests_before = sources + trace.scores().bottomRows(weighing_probes);
  points.col(scale).setConstant(place);
  const Particles moved = evaluated(mapped, std::move(points));
  Matrix rests = moved.points + moved.scores;
  rests.col(scale).setZero();
  rests_before.col(scale).setZero();
  const Eigen::ArrayXd logs =
      (moved.log_density - trace.log_density().tail(weighing_probes)).array() +
      (place * place - sources.col(scale).array().square()) / 2 +
      (rests.rowwise().squaredNorm() - rests_before.rowwise().squaredNorm()).array() / 2;
  return std::exp(quantile(logs.isNaN().select(-HUGE_VAL, logs), 0.5));
}

}  // namespace

TailProbes probe_tails(const Particles& draws, double share, const Map& map, const Target& target,
                       Random random) {
  const std::vector<Index> scales = map.scales();
  const TargetIn mapped(map, target);
  const auto count = static_cast<Index>(share * draws.points.rows());
  if (count == 0) return {};
  std::vector<Index> rows(count), moved(count);
  std::iota(rows.begin(), rows.end(), 0);
  const Particles sources = map.from_target(rows_of(draws, rows));
  const double usual = quantile(misfits_of(sources), 0.5);
  Matrix points = sources.points;
  for (Index i = 0; i < count; ++i) {
    moved[i] = scales[random.below(std::ssize(scales))];
    points(i, moved[i]) = (i % 2 == 0 ? 1 : -1) * std::lerp(nearest, furthest, random.uniform());
  }
  Particles probes = evaluated(mapped, points);

  // Given the scale, the others are near N(z + score, I). A step is kept if it comes nearer to
  // that.
  const auto pull = [&](const Particles& at, Index row, Index i) {
    Eigen::RowVectorXd rest = at.scores.row(row) + points.row(i);
    rest[moved[i]] = 0;
    return rest;
  };
  for (Index round = 1; round < probe_cost; ++round) {
    std::erase_if(rows,
                  [&](Index i) { return !(pull(probes, i, i).norm() > usual + settled_pull); });
    Matrix next(std::ssize(rows), points.cols());
    for (Index k = 0; const Index i : rows)
      next.row(k++) = probes.points.row(i) + pull(probes, i, i);
    const Particles tried = evaluated(mapped, std::move(next));
    std::vector<Index> improved;
    for (Index k = 0; const Index i : rows) {
      if (std::isfinite(tried.log_density[k]) &&
          pull(tried, k, i).norm() < pull(probes, i, i).norm()) {
        copy_row(tried, k, probes, i);
        improved.push_back(i);
      }
      ++k;
    }
    rows = std::move(improved);
  }

  // Where the steps failed, the probe may still hold the mass that one more would promise.
  const Vector misfits = misfits_of(probes);
  Vector falls = sources.log_density - probes.log_density;
  for (Index i = 0; i < count; ++i)
    falls[i] -= std::max(0.0, pull(probes, i, i).squaredNorm() - usual * usual) / 2;
  rows.clear();
  for (Index i = 0; i < count; ++i) {
    if (falls[i] < deepest_fall && misfits[i] < wildest * (1 + usual)) rows.push_back(i);
  }
  return {map.to_target(rows_of(probes, rows)), falls(rows)};
}

bool misses_a_tail(const Trace& trace, const Map& map, const Target& target, const Budget& budget) {
  const double expected = trace.rows() * normal_cdf(-far_tail);
  const std::vector<Index> scales = map.scales();
  const double by_chance = std::log(scales.size()) * std::sqrt(expected) / 1.5;  // among many
  for (const Index scale : scales) {
    for (const double side : {-1.0, 1.0}) {
      const double seen = (side * trace.points().col(scale).array() > far_tail).count() + by_chance;
      if (seen >= suspect_share * expected || !budget.allows(weighing_probes)) continue;
      const double ratio =
          density_ratio(trace, scale, side * (far_tail + 0.2), TargetIn(map, target));
      if (seen + 1 < suspect_share * expected * ratio) return true;
    }
  }
  return false;
}

bool TailProbes::are_fitted_by(const Map& map, const Particles& draws) const {
  if (falls.size() == 0) return true;
  const double usual = quantile(misfits_of(map.from_target(draws)), 0.5);
  const Eigen::ArrayXd misfits = misfits_of(map.from_target(points));
  const auto is_telling = falls.array() < telling_fall;
  const Index poor = (is_telling && !(misfits < barring_misfit + 2 * usual)).count();
  return poor <= tolerable_poor_share * is_telling.count();
}

}  // namespace radonflow
