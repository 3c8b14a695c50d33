#include "search/sketch.hpp"

#include <cmath>
#include <utility>

#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

constexpr Index most_rounds = 12, growing_rounds = 6;
constexpr double negligible_gain = 0.1, negligible_spread = 0.005, nearly_gaussian = 0.05;

/// Enough for a dense fit in up to 64 dimensions. Beyond them the fit has low rank.
Index cloud_size(Index dim) { return dim <= 64 ? 2 * dim + 16 : 48; }

/// The region with the cloud's sound points as its chains, unless they are too few.
std::optional<Region> around(const Particles& cloud, Whitening shape) {
  std::vector<Index> sound;
  for (Index i = 1; i < cloud.points.rows(); ++i) {
    if (std::isfinite(cloud.log_density[i])) sound.push_back(i);
  }
  if (4 * std::ssize(sound) < cloud.points.rows()) return {};
  Region region;
  region.chains = rows_of(cloud, sound);
  region.is_walled = std::ssize(sound) < 0.9 * cloud.points.rows();
  region.affine = std::move(shape);
  region.map = Map(region.affine);
  return region;
}

/// A `wary` fit goes only half way, to the geometric mean of the target and the last guess.
Whitening refitted(const Region& region, bool wary) {
  Particles cloud = region.chains;
  if (wary) {
    cloud = region.map.from_target(std::move(cloud));
    cloud.scores = (cloud.scores - cloud.points) / 2;
    cloud = region.map.to_target(std::move(cloud));
  }
  Whitening shape = region.affine;
  shape.fit(cloud, region.is_walled);
  if (region.is_walled) return shape;
  shape.recentre(shape.way_to_the_centre(cloud, (wary ? 1 : 4) * std::sqrt(cloud.points.cols())));
  return shape;
}

}  // namespace

void make_exact(Chart& chart, const Target& target, Random random) {
  if (!(chart.spread > 0 && chart.spread < nearly_gaussian) || chart.region.is_walled) return;
  const Matrix z = random.normal_matrix(cloud_size(target.dim()) + 1, target.dim());
  const Whitening& shape = chart.region.affine;
  const auto region = around(evaluated(target, Map(shape).points_to_target(z)), shape);
  if (!region || region->is_walled) return;
  Chart best(*region);
  for (Index round = 0; round < most_rounds; ++round) {
    Region next = best.region;
    next.map = Map(next.affine = refitted(next, false));
    const double before = std::exchange(best, Chart(std::move(next))).spread;
    if (!(best.spread < before / 3)) break;
  }
  if (!best.is_exact()) return;
  chart.region.map = Map(chart.region.affine = best.region.affine);
  chart.log_mass = best.log_mass;
  chart.spread = best.spread;
}

Index sketch_cost(Index dim) { return (most_rounds + 1) * (cloud_size(dim) + 1); }

Sketch sketch(const Target& target, const Lead& lead, Whitening shape, const Atlas& known,
              Random random) {
  const Index dim = target.dim(), size = cloud_size(dim);
  Matrix z = Matrix::Zero(size + 1, dim);  // the centre, and then the cloud
  z.bottomRows(size) = centred(random.normal_matrix(size, dim));
  Matrix offsets = Map(shape).points_to_target(z);
  offsets.rowwise() -= offsets.row(0).eval();

  Index round = 0;
  std::optional<Region> first;
  for (double width = lead.width; round < most_rounds / 2; width /= 5) {
    first = around(evaluated(target, (width * offsets).rowwise() + lead.point.transpose()), shape);
    ++round;
    // A cloud that fits a summit lies d/2 below it. One much lower may have missed a spike.
    if (first &&
        (!lead.is_summit || quantile(first->chains.log_density, 0.5) > lead.level - dim - 1))
      break;
  }
  if (!first) return {};
  shape = refitted(*first, false);

  Sketch best;
  bool is_known = true, is_wary = false;
  for (Index growing = 0; round < most_rounds; ++round) {
    const Particles cloud = evaluated(target, Map(shape).points_to_target(z));
    std::optional<Region> region = around(cloud, shape);
    const bool is_first = best.verdict == Sketch::Verdict::known;
    if (!region && !is_first && is_wary) break;
    if (!region && is_first) {  // it overshot a wall
      first->is_walled = true;
      shape = refitted(*first, false);
      continue;
    }
    Chart chart = region ? Chart(std::move(*region)) : best.chart;
    const double gain = is_first ? HUGE_VAL : chart.log_mass - best.chart.log_mass;
    const bool is_better =
        gain > 0 || (gain > -negligible_gain && chart.spread < best.chart.spread / 2);
    const bool is_sharper = is_better && chart.spread < best.chart.spread / 4;
    if (is_better) {
      const double growth = shape.log_determinant() - best.chart.region.affine.log_determinant();
      growing = growth > 1 && gain > growth / 2 ? growing + 1 : 0;
      best = {Sketch::Verdict::unsettled, std::move(chart)};
      const Vector surprise = known.read(cloud.points, cloud.log_density).surprise;
      is_known = quantile(surprise.tail(size), 0.7) < 0;
      if (is_known && surprise[0] < 0) break;
      if (growing == growing_rounds) return {Sketch::Verdict::unbounded, std::move(best.chart)};
    }
    const double noise = negligible_gain + best.chart.spread / std::sqrt(size);
    if (best.chart.spread < negligible_spread ||
        (gain < noise && !is_sharper && (is_wary || (region && gain > -noise)))) {
      const double squares =
          best.chart.region.map.points_from_target(lead.point.transpose()).squaredNorm();
      if (squares < 1 + dim / 8.0) best.verdict = Sketch::Verdict::hill;
      break;
    }
    is_wary |= !is_better;
    shape = refitted(best.chart.region, is_wary);
  }
  return is_known ? Sketch() : best;
}

void Lead::persist(Archive& archive) {
  archive("point", point);
  archive("level", level);
  archive("width", width);
  archive("is_summit", is_summit);
  archive("is_marked", is_marked);
  archive("is_shell", is_shell);
}

}  // namespace radonflow
