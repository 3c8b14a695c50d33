#include "adaptation/refit.hpp"

#include <cmath>
#include <numeric>

#include "adaptation/tail_probes.hpp"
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
constexpr Index draws_for_each_coefficient = 4;
// A fit with p coefficients a coordinate and n draws takes about as long as n p² / 20 gradients of
// a cheap model.
constexpr double fitting_per_gradient = 20, cheap_fit = 56;
#define probe_share KNOB(PS, 0.3)

bool nonlinear_map_may_pay(double misfit, double excess, Index dim) {
  return misfit > negligible_misfit && excess > 2 * graph_cost(dim) + std::min(100.0 * dim, 5000.0);
}

/// Whether some scale's 0.1% point under the new map lies far beyond that under the old one.
bool opens_a_tail(const Map& old_map, const Map& map, Index dim) {
  const std::vector<Index> scales = map.scales();
  Matrix z = Matrix::Zero(2 * std::ssize(scales), dim);
  for (Index i = 0; i < z.rows(); ++i) z(i, scales[i / 2]) = i % 2 == 0 ? 3 : -3;
  const Matrix old_z = old_map.points_from_target(map.points_to_target(z));
  Index opened = 0;
  for (Index i = 0; i < z.rows(); ++i)
    opened += !(std::abs(old_z(i, scales[i / 2])) < KNOB(OPEN, 4));
  return opened > z.rows() / 16;  // among many, some move by chance
}

/// Both, evenly shuffled together.
Particles mingled(Particles draws, Particles more, Random random) {
  append(draws, std::move(more));
  const IndexVector order = random.permutation(draws.points.rows());
  return rows_of(draws, {order.begin(), order.end()});
}

}  // namespace

Progress refit(Region& region, SplitDraws draws, double excess, const Target& target,
               const Budget& budget, Random random) {
  const Index dim = target.dim();
  const Particles plain = draws.training;
  const std::vector<Index> scales = region.map.scales();
  const Index probe_count = probe_share * plain.points.rows();
  TailProbes held_out_probes;
  const Particles plain_held_out = draws.held_out;
  if (!scales.empty() && !draws.are_drifting && budget.allows(2 * probe_cost * probe_count)) {
    const TailProbes probes = probe_tails(plain, probe_count, region.map, target, random.stream(0));
    draws.training = mingled(plain, probes.points, random.stream(1));
    held_out_probes =
        probe_tails(draws.held_out, std::min(probe_count / 3, draws.held_out.points.rows()),
                    region.map, target, random.stream(2));
    append(draws.held_out, held_out_probes.points);
  }
  const Map old_map = region.map;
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
  const bool may_pay = scales.empty()
                           ? nonlinear_map_may_pay(best, excess, dim)
                           : best > negligible_misfit / 2 ||
                                 !held_out_probes.are_fitted_by(region.map, plain_held_out);
  if (region.is_walled || !may_pay || !budget.allows(graph_cost(dim)))
    return {best / before, false};
  const Index supported = count / draws_for_each_coefficient;
  const auto affordable = static_cast<Index>(
      cheap_fit + std::sqrt(fitting_per_gradient * std::max(excess, 0.0) / count));
  const auto families = find_families(target, plain, std::min(supported, 3 * affordable));
  Particles& images = draws.training;
  const Triangular triangular =
      Triangular::fit(images, families, draws.are_drifting ? 0 : std::min(supported, affordable));
  consider(Map({}, triangular), region.map.is_affine() ? clear_gain : KNOB(NEWER, 1.3));
  Whitening rest;
  rest.fit(images, false);
  rest.recentre(rest.way_to_the_centre(images, std::sqrt(dim)));
  consider(Map(rest, triangular), clear_gain);
  return {best / before, opens_a_tail(old_map, region.map, dim) ||
                             !held_out_probes.are_fitted_by(region.map, plain_held_out)};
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
