#include "sampler/touring.hpp"

#include <cmath>

#include "core/particles.hpp"

namespace radonflow {
namespace {

constexpr Index least_chains = 64, chains_for_each_region = 3, first_window = 12;
constexpr Index least_transitions = 200;  // that the budget is to leave each chain
// A stuck chain looks like one independent draw, so each must be worth many.
constexpr double least_worth_of_a_chain = 12;
constexpr Index roominess = 3;  // draws kept, as a multiple of the fewest that leave a choice
// Flips go on if they take a chain to another mode in this share of the transitions.
constexpr double useful_flips = 2e-3;
constexpr Index flips_at_a_time = 16;
// Renewals go on if they move a chain in this share of the transitions.
constexpr double useful_renewals = 0.3;
// Where flips work and the search listed so many regions, it has likely left others out.
constexpr Index many_regions = 16;
constexpr Index renewals = 4, few_flips = 4;
constexpr Index checked_draws = 1024;  // for a symmetry, of which they are mere images
constexpr double relearnt_shortfall = 4;
constexpr Index hopeless_window = 7;  // after two such refits, a goal beyond the budget is given up

}  // namespace

Touring::Touring(Found found, const Settings& settings, const Budget& budget, Random random)
    : goal_(settings.goal()), regions_(found.atlas.regions()), is_crowded_(found.is_crowded) {
  harvest_.finding = found.finding;
  const Index wanted =
      std::max({least_chains, is_crowded_ ? 0 : chains_for_each_region * found.atlas.size(),
                goal_.rows / 128});
  const Index affordable = std::min(wanted, budget.left() / (3 * least_transitions));
  const Index chains = group_count * backend::block_count(affordable, group_count);
  tour_ = Tour(std::move(found), std::max(chains, 2 * settings.chains), random);
  start_window(first_window);
}

void Touring::start_window(Index length) {
  trace_ = Trace(tour_.chains().points.rows(), tour_.chains().points.cols());
  gradients_ = flipped_ = renewed_ = 0;
  extend(length);
}

void Touring::extend(Index length) {
  length_ = length;
  trace_.reserve(length, std::max(2 * roominess * goal_.rows, 48 * trace_.chains()));
}

std::optional<Harvest> Touring::step(const Target& target, const Budget& budget, Random random) {
  const Index before = budget.spent();
  const bool has_means = advance(target, budget, random);
  gradients_ += budget.spent() - before;
  if (has_means && trace_.transitions() < length_) return {};
  if (has_means && !end_window(target, budget, random.stream(-1))) return {};
  if (!has_means) {
    for (Index c = 0; c < trace_.chains() && trace_.rows() == 0; ++c) trace_.add(tour_.chains(), c);
    judge(target);
  }
  return harvest(target, budget, random.stream(-4));
}

// Returns false if the budget has run out.
bool Touring::advance(const Target& target, const Budget& budget, Random random) {
  const Index chains = trace_.chains();
  const bool hops = windows_ >= first_hopping_window;
  if (mirror_ < 0) {
    if (!tour_.glide(target, budget.less((1 + renewals) * chains),
                     windows_ < first_kept_window || is_tuning_, random.stream(0)))
      return false;
    if (hops) tour_.hop(target, random.stream(1));
    if (renews_) renewed_ += tour_.renew(target, renewals, random.stream(-2));
    mirror_ = 0;
  }
  // Where hops or renewals reach most modes, a few flips in turn see to the rest.
  const bool needs_all = is_crowded_ && !(renews_ && windows_ >= first_kept_window);
  const Index flips = hops ? std::min(needs_all ? target.dim() : few_flips, tour_.mirrors()) : 0;
  for (Index k = 0; k < flips_at_a_time && mirror_ < flips; ++k, ++mirror_) {
    if (!budget.allows(chains)) return false;
    const Index mirror = (trace_.transitions() * flips + mirror_) % tour_.mirrors();
    flipped_ += tour_.flip(target, mirror, random.stream(2 + k));
  }
  if (mirror_ < flips) return true;
  for (Index c = 0; c < chains; ++c) trace_.add(tour_.chains(), c);
  mirror_ = -1;
  return true;
}

// Returns whether drawing is over.
bool Touring::end_window(const Target& target, const Budget& budget, Random random) {
  const Index chains = trace_.chains();
  const double each = static_cast<double>(gradients_) / length_;
  const auto affordable = static_cast<Index>(budget.left() / each);
  const Index planned = backend::block_count(roominess * goal_.rows, chains);
  double cost = each * planned;
  if (windows_ >= first_kept_window && !is_tuning_) {
    const double shortfall = judge(target);
    if (shortfall <= 1 || harvest_.finding) return true;
    if (shortfall < relearnt_shortfall || affordable < 4 * length_) {
      extend(length_ * std::clamp(1.1 * shortfall, 1.25, 3.0) + 1);
      return false;
    }
    cost = shortfall * gradients_;
    if (windows_ >= hopeless_window && cost > budget.left()) return true;
  }
  if (windows_ >= first_hopping_window && windows_ < first_kept_window) judge_flips();
  renews_ = renewed_ > useful_renewals * chains * length_;
  // The last window before draws are kept only tunes the steps to the last maps.
  const bool is_ready = is_tuning_ || windows_ == first_kept_window - 1;
  if (!is_ready) {
    const Particles draws = trace_.draws(std::vector(chains, true));
    const Budget half = budget.less(budget.left() / 2);
    const bool have_hopped = windows_ >= first_hopping_window;
    tour_.learn(draws, have_hopped, cost - 2.0 * chains * planned, target, half, random);
    if (have_hopped && tour_.mirrors() > 0 && (is_crowded_ || regions_ >= many_regions)) {
      tour_.fit_cascade(draws, target, half, random.stream(-3));
      renews_ = tour_.cascade().has_value();
    }
  }
  is_tuning_ = !is_ready && windows_ >= first_kept_window;
  kept_length_ = std::max({kept_length_, planned, 2 * first_window, is_tuning_ ? 2 * length_ : 0});
  ++windows_;
  start_window(is_ready
                   ? kept_length_
                   : std::clamp<Index>(affordable / 8, 2,
                                       is_tuning_ ? length_ / 8 + first_window : 2 * first_window));
  return false;
}

void Touring::judge_flips() {
  const auto transitions = static_cast<double>(trace_.chains() * length_);
  const bool is_last = windows_ == first_kept_window - 1;
  if (flipped_ < useful_flips * transitions && (is_last || !is_crowded_)) {
    tour_.stop_flipping();
    if (is_crowded_ && !harvest_.finding)
      harvest_.finding = {Doubt::too_many_modes, 1.0 * regions_};
  }
}

// Returns how many times more draws the goal needs. Random images of draws would hide slow mixing.
double Touring::judge(const Target& target) {
  const Matrix folded = tour_.atlas().symmetry.folded(trace_.points());
  harvest_.columns = judged_columns(target, folded, trace_.log_density());
  harvest_.reference = Reference(harvest_.columns, Matrix());
  const double of_chains = least_worth_of_a_chain * trace_.chains();
  const Errors errors = harvest_.reference.own_errors();
  return std::max(std::max(goal_.plenty, of_chains) * std::max(errors[0], errors[2]),
                  std::max(goal_.worst, of_chains / 2) * harvest_.reference.worst_own_error());
}

Harvest Touring::harvest(const Target& target, const Budget& budget, Random random) {
  const double worth = 1 / harvest_.reference.worst_own_error();
  const double needed = std::max(goal_.rows / 3.0, least_worth_of_a_chain / 2 * trace_.chains());
  if (!harvest_.finding && (windows_ < first_kept_window || is_tuning_ || !(worth > needed)))
    harvest_.finding = {Doubt::uncertain_masses, 1.0 * regions_};
  if (tour_.atlas().symmetry.order() > 1) {
    const IndexVector rows = random.permutation(trace_.rows())
                                 .head(std::min({trace_.rows(), checked_draws, budget.left()}));
    const Vector levels =
        evaluated(target, trace_.points()(rows, Eigen::indexing::all)).log_density;
    if (!harvest_.finding &&
        !((levels - trace_.log_density()(rows)).array().abs() < same_level).all())
      harvest_.finding = {Doubt::uncertain_masses, 1.0 * regions_};
    harvest_.columns = judged_columns(target, trace_.points(), trace_.log_density());
    harvest_.reference = Reference(harvest_.columns, Matrix());
  }
  harvest_.chains = trace_.chains();
  harvest_.draws = trace_.take();
  return std::move(harvest_);
}

void Touring::persist(Archive& archive) {
  archive("tour", tour_);
  archive("goal", goal_);
  archive("regions", regions_);
  archive("is_crowded", is_crowded_);
  archive("renews", renews_);
  archive("trace", trace_);
  archive("windows", windows_);
  archive("length", length_);
  archive("kept_length", kept_length_);
  archive("is_tuning", is_tuning_);
  archive("mirror", mirror_);
  archive("gradients", gradients_);
  archive("flipped", flipped_);
  archive("renewed", renewed_);
  archive("finding", harvest_.finding);
}

}  // namespace radonflow
