#include "adaptation/refit.hpp"

#include <cmath>
#include <numeric>

#include "backend/products.hpp"
#include "base/knob.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

using backend::product;
using backend::transposed;

constexpr double clear_gain = 0.9;  // the ratio of misfits for which a richer map is taken
constexpr double negligible_misfit = 0.3;
constexpr Index draws_for_each_coefficient = 6;
// A fit with p coefficients a coordinate and n draws takes about as long as n p² / 20 gradients of
// a cheap model.
constexpr double fitting_per_gradient = 20, cheap_fit = 24;
#define probe_share KNOB(PS, 0.3)
#define nearest_probe KNOB(PN, 2)
#define furthest_probe KNOB(PF, 4)
#define deepest_probe KNOB(PD, 14)

bool nonlinear_map_may_pay(double misfit, double excess, Index dim) {
  return misfit > negligible_misfit && excess > 2 * graph_cost(dim) + std::min(100.0 * dim, 5000.0);
}

// A map that has not seen a tail keeps the chains out of it, and so confirms itself. These copies
// of `draws` each have a scale moved into one of its tails. Those that land far from the target's
// own draws would teach the map to fit what does not matter, and are left out.
Particles tail_probes(const Particles& draws, const Map& map, const std::vector<Index>& scales,
                      const Target& target, Random random) {
  const Index count = draws.points.rows() * probe_share;
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  const Particles sources = map.from_target(rows_of(draws, rows));
  Matrix points = sources.points;
  for (Index i = 0; i < count; ++i) {
    const double depth = std::lerp(nearest_probe, furthest_probe, random.uniform());
    points(i, scales[random.below(std::ssize(scales))]) = i % 2 == 0 ? depth : -depth;
  }
  const Particles probes = evaluated(TargetIn(map, target), std::move(points));
  const Vector falls = sources.log_density - probes.log_density;
  std::erase_if(rows, [&](Index i) { return !(falls[i] < deepest_probe); });
  return map.to_target(rows_of(probes, rows));
}

/// Both, evenly shuffled together.
Particles mingled(Particles draws, Particles more, Random random) {
  append(draws, std::move(more));
  const IndexVector order = random.permutation(draws.points.rows());
  return rows_of(draws, {order.begin(), order.end()});
}

}  // namespace

double refit(Region& region, SplitDraws draws, double excess, const Target& target,
             const Budget& budget, Random random) {
  const Index dim = target.dim();
  const Particles plain = draws.training;
  const std::vector<Index> scales = region.map.nonlinear_coordinates();
  if (!scales.empty() && !draws.are_drifting && budget.allows(plain.points.rows()) &&
      probe_share > 0) {
    for (Particles* part : {&draws.training, &draws.held_out}) {
      *part = mingled(*part,
                      tail_probes(*part, region.map, scales, target, random.stream(random.bits())),
                      random.stream(random.bits()));
    }
  }
  const double before = region.map.misfit(draws.held_out);
  double best = before;
  const auto consider = [&](Map map, double needed_ratio) {
    const double misfit = map.misfit(draws.held_out);
    if (getenv("RF_LOG"))
      fprintf(stderr, " [%s %.3g vs %.3g]", map.is_affine() ? "affine" : "tri", misfit, best);
    if (!(misfit < needed_ratio * best)) return;
    region.map = std::move(map);
    best = misfit;
  };
  region.affine.fit(plain, region.is_walled);
  if (!region.is_walled)
    region.affine.recentre(region.affine.way_to_the_centre(plain, std::sqrt(dim)));
  // At a wall the scores, and so the misfit, say nothing of the width.
  consider(Map(region.affine), region.is_walled ? HUGE_VAL : 1);

  const Index count = draws.training.points.rows();
  if (region.is_walled || !nonlinear_map_may_pay(best, excess, dim) ||
      !budget.allows(graph_cost(dim)))
    return best / before;
  const Index supported = count / draws_for_each_coefficient;
  const auto affordable =
      static_cast<Index>(cheap_fit + std::sqrt(fitting_per_gradient * excess / count));
  const auto families = find_families(target, plain, std::min(supported, 3 * affordable));
  Particles& images = draws.training;
  const Triangular triangular =
      Triangular::fit(images, families, draws.are_drifting ? 0 : std::min(supported, affordable));
  consider(Map({}, triangular), region.map.is_affine() ? clear_gain : 1);
  Whitening rest;
  rest.fit(images, false);
  rest.recentre(rest.way_to_the_centre(images, std::sqrt(dim)));
  consider(Map(rest, triangular), clear_gain);
  return best / before;
}

// The direction comes from the training draws and its spread from the others, or noise would pass
// for width. Quantiles ignore tails.
double widest_spread(const SplitDraws& draws, const Map& map) {
  const Matrix z = centred(map.points_from_target(draws.training.points));
  Matrix direction = column_variances(z).array().pow(4).transpose();
  for (int iteration = 0; iteration < 5; ++iteration) {
    direction.normalize();
    direction = product(product(direction, transposed(z)), z);
  }
  direction.normalize();
  const Matrix others = map.points_from_target(draws.held_out.points);
  const Vector along = product(direction, transposed(others)).row(0);
  const double spread = (quantile(along, 0.95) - quantile(along, 0.05)) / 3.3;
  return std::max(1.0, spread / (1 + 2.5 / std::sqrt(along.size())));  // less its noise
}

}  // namespace radonflow
