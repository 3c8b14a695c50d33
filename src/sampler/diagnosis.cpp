#include "sampler/diagnosis.hpp"

#include <cmath>

#include "base/require.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"
#include "estimates/accuracy.hpp"

namespace radonflow {
namespace {

/// In a neck the other coordinates' scores are steepest, so its scale correlates with the logarithm
/// of their size.
std::vector<Index> necks(const Pool& pool) {
  constexpr double telling_correlation = 0.5;
  const Particles& rows = pool.rows;
  const Vector units = column_variances(rows.points).cwiseSqrt();
  const Matrix squares = (rows.scores * units.asDiagonal()).cwiseAbs2();
  const Vector totals = squares.rowwise().sum();
  const Vector links = Vector::NullaryExpr(units.size(), [&](Index j) {
    const Vector steepness = (totals - squares.col(j)).array().max(0.0).log1p();
    const Vector place = rows.points.col(j).array() - rows.points.col(j).mean();
    return std::abs(
        place.normalized().dot((steepness.array() - steepness.mean()).matrix().normalized()));
  });
  return foremost((links.array() > telling_correlation).select(links, 0), 0.7);
}

}  // namespace

void state_accuracy(State& state, const Harvest& harvest, const Target& target) {
  const Index reported = target.constrain(state.points.topRows(1)).cols();
  const std::vector<Index> judged = judged_among(reported, target.dim());
  const Index count = std::ssize(judged);
  const Matrix values = judged_columns(target, state.points, state.log_density);
  state.accuracy.setConstant(3, reported, NAN);
  state.accuracy(Eigen::seqN(0, 2), judged) =
      monte_carlo_errors(harvest.reference, values.leftCols(count), state.weights);
  state.accuracy.row(2)(judged) = nested_r_hat(harvest.columns.leftCols(count)).transpose();
  // A smooth function is mostly linear and partly quadratic. Heavy tails leave only quantiles.
  const Errors own = harvest.reference.own_errors();
  state.shared_error = own[0] > 0 ? std::max(own[0], (own[0] + own[1]) / 2) : own[2];
}

Finding blamed(const Pool& pool) {
  Finding finding = pool.finding;
  const bool is_slow = finding.doubt == Doubt::no_mixing || finding.doubt == Doubt::slow_mixing;
  if ((is_slow || finding.doubt == Doubt::divergences) && pool.rows.scores.size() > 0)
    finding.necks = necks(pool);
  if (is_slow) {
    const Matrix points = pool.harvest.map.points_to_target(pool.harvest.draws.points);
    finding.coordinates = foremost(nested_r_hat(points).array() - 1, 0.5);
  }
  return finding;
}

std::string what_parts(const Atlas& atlas) {
  if (atlas.regions() < 2) return {};
  const Matrix centres = atlas.centres();
  Vector widths = Vector::Zero(atlas.charts[0].centre().size());
  for (const Chart& chart : atlas.charts)
    widths += column_variances(chart.region.chains.points).cwiseSqrt();
  const Vector gaps = column_variances(centres).cwiseSqrt().cwiseQuotient(widths / atlas.size());
  if (!(gaps.maxCoeff() > 0.5)) return {};  // they differ in width, or in many small ways
  return text(". The modes differ most in ", listed(foremost(gaps, 0.4)));
}

std::string where_undefined(const Target& target, const Vector& point, const Vector& sound) {
  constexpr Index block = 64;
  for (Index first = 0; first < point.size(); first += block) {
    Matrix mended = point.transpose().replicate(std::min(block, point.size() - first), 1);
    mended.middleCols(first, mended.rows()).diagonal() = sound.segment(first, mended.rows());
    const Vector cured = evaluated(target, mended).log_density.array().isFinite().cast<double>();
    std::vector<Index> culprits = foremost(cured, 1);
    if (culprits.empty()) continue;
    for (Index& j : culprits) j += first;
    return text("because of ", listed(culprits), ", as where x[", culprits[0], "] is ",
                point[culprits[0]], " on the unconstrained scale");
  }
  return "as at " + describe_point(point);
}

}  // namespace radonflow
