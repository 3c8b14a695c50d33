#include "adaptation/approach.hpp"

#include <cmath>

#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

constexpr Index transitions_in_a_round = 2, most_leaps = 6, most_rounds = 150, aiming_stops = 5;
constexpr double leniency = 0.5;
constexpr double first_step = 0.5, longest_step = 1.6;
constexpr double walled_rate = 0.3;
// Outside this range the steps are far off, and chains may stand still far from the bulk.
constexpr double least_acceptance = 0.3, most_acceptance = 0.9;
// One map cannot serve chains whose slopes differ by more than this factor.
constexpr double steepest = 30;

/// After a failure, the force beyond that of N(0, I) should move the chain by a few units at most.
double next_step(double step, double acceptance, const Particles& chains, Index chain) {
  const double force = (chains.points.row(chain) + chains.scores.row(chain)).norm();
  const double safe = 1 / std::sqrt(force);
  if (acceptance < 0.01) return std::min(0.25 * step, 3 * safe);
  return std::min(acceptance > 0.6 ? std::max(2 * step, 0.1 * safe) : 0.6 * step, longest_step);
}

/// Trajectories circle the origin, so it goes to where the scores put the bulk, which a Gaussian's
/// chains then reach in one leap. On other targets it goes only as far as the density rises.
void aim(Whitening& affine, const Particles& draws, const Target& target) {
  const Vector way = affine.way_to_the_centre(draws);
  Matrix stops = Matrix::Zero(aiming_stops, way.size());
  for (Index k = 1; k < aiming_stops; ++k) stops.row(k) = std::pow(0.25, k - 1) * way;
  const Vector levels = evaluated(TargetIn(Map(affine), target), stops).log_density;
  Index highest = 0;
  levels.array().isNaN().select(-HUGE_VAL, levels).maxCoeff(&highest);
  affine.recentre(stops.row(highest));
}

/// Chains that lie far below the leaders, and are either in the lower half or on far steeper
/// ground, are better spent as copies of those.
std::vector<bool> near_the_leaders(const Particles& chains) {
  const Vector& levels = chains.log_density;
  const Index dim = chains.points.cols();
  const double far_below = quantile(levels, 0.85) - 3 * usual_fall(dim);
  const double median = quantile(levels, 0.5);
  const Vector slopes = chains.scores.rowwise().stableNorm();
  const double too_steep = steepest * quantile(slopes, 0.15);
  std::vector<bool> kept = near_the_rest(levels, dim);
  for (Index c = 0; c < levels.size(); ++c) {
    if (levels[c] < far_below && (levels[c] < median || slopes[c] > too_steep)) kept[c] = false;
  }
  return kept;
}

}  // namespace

Approach::Approach(Particles starts, std::optional<Whitening> affine)
    : step_sizes_(Vector::Constant(starts.points.rows(), first_step)) {
  region_.chains = std::move(starts);
  region_.replace_chains(near_the_leaders(region_.chains));
  if (!affine) affine.emplace().fit(region_.chains, false);
  region_.affine = *affine;
  region_.map = Map(*affine);
}

std::optional<Region> Approach::step(const Target& target, const Budget& budget, Random random) {
  const Index chains = step_sizes_.size(), dim = target.dim();
  if (!budget.allows(chains * transitions_in_a_round * most_leaps + aiming_stops)) return region_;
  Hamiltonian hamiltonian(region_.map.from_target(region_.chains));
  hamiltonian.order(transitions_in_a_round);
  Trace trace(chains, dim);
  trace.reserve(transitions_in_a_round, chains * transitions_in_a_round);
  Stride stride = Tuning().stride(chains);
  stride = {step_sizes_, stride.shortest, stride.longest, most_leaps, 0, HUGE_VAL, leniency};
  double walls = 0, accepted = 0;
  for (Index leap = 0; hamiltonian.busy_chains() > 0; ++leap) {
    for (const auto& [chain, ending, halvings, acceptance, met_a_jump, tilt] :
         hamiltonian.leap(TargetIn(region_.map, target), stride, random.stream(leap))) {
      trace.add(hamiltonian.chains(), chain);
      double& size = stride.step_sizes[chain];
      size = next_step(size, acceptance, hamiltonian.chains(), chain);
      accepted += acceptance / (chains * transitions_in_a_round);
      walls += ending == Ending::walled || ending == Ending::undefined;
    }
  }
  const std::vector<bool> kept = near_the_leaders(hamiltonian.chains());
  const Particles draws = region_.map.to_target(trace.draws(kept));
  region_.chains = region_.map.to_target(hamiltonian.chains());
  step_sizes_ = stride.step_sizes(region_.replace_chains(kept));
  region_.tuning.step_size = quantile(step_sizes_, 0.5);

  const double level = quantile(region_.chains.log_density, 0.5);
  const bool rose = level > best_level_ + 0.5 + 0.4 * std::sqrt(dim);
  const bool steps_are_off = accepted < least_acceptance ||
                             (accepted > most_acceptance && region_.tuning.step_size < first_step);
  flat_rounds_ = rose ? 0 : steps_are_off ? 1 : flat_rounds_ + 1;
  best_level_ = std::max(best_level_, level);

  // While they still climb, zero density is more likely an overflow than a wall.
  is_walled_ = !rose && (is_walled_ || walls > walled_rate * trace.rows());
  region_.affine.fit(draws, is_walled_);
  if (!is_walled_) aim(region_.affine, draws, target);
  region_.map = Map(region_.affine);
  if (flat_rounds_ < 2 && ++rounds_ < most_rounds) return {};
  return region_;
}

void Approach::persist(Archive& archive) {
  archive("region", region_);
  archive("step_sizes", step_sizes_);
  archive("best_level", best_level_);
  archive("rounds", rounds_);
  archive("flat_rounds", flat_rounds_);
  archive("is_walled", is_walled_);
}

}  // namespace radonflow
