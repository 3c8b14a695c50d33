#include "adaptation/refit.hpp"

#include <cmath>
#include <tuple>

#include "backend/products.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

using backend::product;
using backend::transposed;

constexpr double clear_gain = 0.9;    // the ratio of misfits for which a richer map is taken
constexpr double needs_radial = 0.3;  // the share of the affine misfit that the others may leave
constexpr double negligible_misfit = 0.3, barring_misfit = 0.7;
constexpr Index draws_for_each_coefficient = 4;
// A fit with p coefficients a coordinate and n draws takes about as long as n p² / 20 gradients of
// a cheap model. Up to `cheap_fit`, d p² takes too little time to matter.
constexpr double fitting_per_gradient = 20, cheap_fit = 9e4, fewest_coefficients = 22;
// Two fits to few draws can agree on a tail that is far too light.
constexpr Index draws_for_a_neck = 700;
constexpr double far_out = 3, moved_tail = 3.5;  // standard deviations
// Heavier tails magnify the scores' noise, so a map that has seen more of them may be this much
// worse.
constexpr double newer_tails = 1.3;

bool nonlinear_map_may_pay(double misfit, double excess, Index dim) {
  return misfit > negligible_misfit && excess > 2 * graph_cost(dim) + std::min(100.0 * dim, 5000.0);
}

Index most_coefficients(Index draws, Index dim, double excess) {
  const double affordable =
      std::clamp(std::sqrt(cheap_fit / dim), fewest_coefficients, 2.5 * fewest_coefficients) +
      std::sqrt(fitting_per_gradient * std::max(excess, 0.0) / draws);
  return std::min<Index>(draws / draws_for_each_coefficient, affordable);
}

/// Whether some scale's 0.1% point under the new map lies far beyond that under the old one.
bool opens_a_tail(const Map& old_map, const Map& map, Index dim) {
  const std::vector<Index> scales = map.scales();
  Matrix z = Matrix::Zero(2 * std::ssize(scales), dim);
  for (Index i = 0; i < z.rows(); ++i) z(i, scales[i / 2]) = i % 2 == 0 ? far_out : -far_out;
  const Matrix old_z = old_map.points_from_target(map.points_to_target(z));
  Index opened = 0;
  for (Index i = 0; i < z.rows(); ++i) opened += !(std::abs(old_z(i, scales[i / 2])) < moved_tail);
  return opened > z.rows() / 16;  // among many, some move by chance
}

/// Whether chains can move in the tails nearly as well as in the bulk. Only the deepest draws on
/// one side of one scale may show that they cannot.
bool fits_the_tails(const Map& map, const SplitDraws& draws) {
  const auto misfit_quantile = [&](const Particles& x, double level) {
    const Particles z = map.from_target(x);
    return quantile((z.points + z.scores).rowwise().norm(), level);
  };
  return draws.tail_training.points.rows() == 0 ||
         misfit_quantile(draws.tail_training, 0.98) <
             barring_misfit + 2 * misfit_quantile(draws.held_out, 0.5);
}

/// Both, evenly shuffled together.
Particles mingled(Particles draws, const Particles& more, Random random) {
  if (more.points.rows() == 0) return draws;
  append(draws, more);
  const IndexVector order = random.permutation(draws.points.rows());
  return rows_of(draws, {order.begin(), order.end()});
}

/// Holds the best of the maps that it is offered, by their misfit at held-out points.
class Contest {
 public:
  Contest(Map& map, Particles held_out)
      : map_(map), held_out_(std::move(held_out)), first_(map.misfit(held_out_)), best_(first_) {}

  /// It wins if its misfit is under this ratio to the best so far. Returns that misfit.
  double offer(Map map, double ratio) {
    const double misfit = map.misfit(held_out_);
    if (misfit < ratio * best_) std::tie(map_, best_) = std::pair(std::move(map), misfit);
    return misfit;
  }

  [[nodiscard]] double best() const { return best_; }
  [[nodiscard]] double gain() const { return best_ / first_; }

 private:
  Map& map_;
  Particles held_out_;
  double first_, best_;
};

/// Offers a triangular map alone, and with a whitening of what it leaves. Returns the first.
Map offer_triangular(Contest& contest, double ratio, Particles draws,
                     const std::vector<Family>& families, Index most_coefficients,
                     const Triangular& earlier) {
  const Triangular triangular = Triangular::fit(draws, families, most_coefficients, earlier);
  contest.offer(Map({}, triangular), ratio);
  Whitening rest;
  rest.fit(draws, false);
  rest.recentre(rest.way_to_the_centre(draws, std::sqrt(draws.points.cols())));
  contest.offer(Map(rest, triangular), clear_gain);
  return Map({}, triangular);
}

Map radial_map(Whitening whitening, const Particles& draws) {
  fit_elliptical(whitening, draws);
  return Map(whitening, {}, Radial::fit(Map(whitening).from_target(draws)));
}

}  // namespace

Progress refit(Region& region, const SplitDraws& draws, double excess, const Target& target,
               const Budget& budget, Random random) {
  const Index dim = target.dim();
  const Map old_map = region.map;
  const bool has_scales = !old_map.scales().empty();
  Contest contest(region.map, mingled(draws.held_out, draws.tail_held_out, random.stream(0)));

  // At a wall the scores, and so the misfit, say nothing of the width.
  region.affine.fit(draws.training, region.is_walled);
  if (!region.is_walled)
    region.affine.recentre(region.affine.way_to_the_centre(draws.training, std::sqrt(dim)));
  const double affine_misfit = contest.offer(Map(region.affine), region.is_walled ? HUGE_VAL : 1);

  const bool may_pay = has_scales ? contest.best() > negligible_misfit / 2 ||
                                        !old_map.scales(Triangular::neck_slope).empty() ||
                                        !fits_the_tails(region.map, draws)
                                  : nonlinear_map_may_pay(contest.best(), excess, dim);
  if (region.is_walled || !may_pay || !budget.allows(graph_cost(dim)))
    return {contest.gain(), false, false};
  const Particles training = mingled(draws.training, draws.tail_training, random.stream(1));
  const Index most = most_coefficients(training.points.rows(), dim, excess);
  const Triangular& earlier = old_map.triangular();
  const auto offer = [&](const std::vector<Family>& families) {
    return offer_triangular(contest, has_scales ? newer_tails : clear_gain, training, families,
                            draws.are_drifting ? 0 : most, earlier);
  };
  const bool is_outgrown = earlier.is_outgrown_by(training);
  Map offered =
      offer(is_outgrown ? find_families(target, draws.training, most) : std::vector<Family>());
  if (is_outgrown && has_scales && contest.gain() >= 1) offered = offer({});
  const bool was_radial = !has_scales && !old_map.is_affine();
  if (dim > 1 && (was_radial || contest.best() > needs_radial * affine_misfit))
    contest.offer(radial_map(region.affine, draws.training), clear_gain);
  const bool knows_too_little =
      draws.training.points.rows() + draws.tail_training.points.rows() < draws_for_a_neck &&
      !region.map.scales(Triangular::neck_slope).empty();
  return {contest.gain(),
          knows_too_little || (!region.map.scales().empty() && opens_a_tail(old_map, offered, dim)),
          !fits_the_tails(region.map, draws)};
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
