#include "adaptation/learning.hpp"

#include <cmath>
#include <numeric>

#include "adaptation/climbers.hpp"
#include "core/particles.hpp"
#include "estimates/mixing.hpp"

namespace radonflow {
namespace {

constexpr double window_growth = 1.5, growth_while_drifting = 1.2;
// A new map may mislead the chains, and they find a better one sooner than they would labour
// through. So until they mix, trajectories are at most this many times longer than in the last
// window.
constexpr double lengthening = 2.5;
constexpr double least_leaps_allowed = 8;
constexpr Index first_window = 8, longest_window = 4000, shortest_window = 4;
constexpr Index most_window_rows = 2048, held_out_period = 4, least_plain_draws = 16;
constexpr Index most_repeats = 3;  // of one point, or a stuck chain would rule the fit
// Learning may take this share of what the draws are expected to cost, or the smaller one once two
// fits in a row have lowered the misfit by less than a tenth.
constexpr double learning_share = 0.3, idle_learning_share = 0.08, useful_fit = 0.9;
constexpr Index telling_rows = 600;    // with fewer, a fit may fail by chance
constexpr double tail_allowance = 12;  // gradients for each effective draw, to learn the tails
constexpr double gaussian_cost = 1.5;  // for each effective draw, as short windows measure it
constexpr double least_resolved_time = 1.6;
// The odds of a tilted transition. A chain stays with a tilt for a while, which alone makes a scale
// so many times slower.
constexpr double learning_odds = 1, drawing_odds = 0.3, tilt_time = 2.2;
constexpr double walled_rate = 0.05;
constexpr Index transitions_for_each_time = 4;  // in a window in which the chains have mixed

/// Shuffles the draws, so that any first few stand for all. The first few count as plain and the
/// earliest may repeat, so that no part is empty.
SplitDraws split(const Particles& z, Index chains, const Tilts& tilts, const Map& map,
                 Random random) {
  std::vector<Index> rows[2][2];  // by whether they are tilted, and held out
  for (const Index row : random.permutation(z.points.rows())) {
    const Index before = row - most_repeats * chains;
    if (before >= 0 && row >= z.points.rows() / 4 && z.points(before, 0) == z.points(row, 0))
      continue;
    const bool is_held_out = (chains < held_out_period ? row : row % chains) % held_out_period == 0;
    const bool is_tilted = std::ssize(rows[0][is_held_out]) >= least_plain_draws &&
                           draw_tilt(tilts, &z.points(row, 0), random) >= 0;
    rows[is_tilted][is_held_out].push_back(row);
  }
  const Particles x = map.to_target(z);
  return {.training = rows_of(x, rows[0][0]),
          .held_out = rows_of(x, rows[0][1]),
          .tail_training = rows_of(x, rows[1][0]),
          .tail_held_out = rows_of(x, rows[1][1])};
}

/// Tilted chains stand too far out, and would tune the step to the tails.
void return_to_the_bulk(Particles& chains, const SplitDraws& draws) {
  const Index count = chains.points.rows(), plain = draws.training.points.rows();
  if (draws.tail_training.points.rows() == 0 || plain < least_plain_draws + count) return;
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), plain - count);
  chains = rows_of(draws.training, rows);
}

}  // namespace

Learning::Learning(Region region, LearningPlan plan) : region_(std::move(region)), plan_(plan) {
  start_window(first_window);
}

Learning::Learning(Region region, LearningPlan plan, Ensemble window)
    : region_(std::move(region)), plan_(plan), ensemble_(std::move(window)), windows_(1) {}

void Learning::start_window(Index length) {
  Tuning tuning = region_.tuning;
  if (!is_last_window_) {
    const double unhalved = windows_ == 0
                                ? region_.leaps
                                : std::min<double>(region_.leaps, ensemble_.tuning().most_leaps);
    tuning.most_leaps =
        std::clamp<double>(lengthening * unhalved, least_leaps_allowed, tuning.most_leaps);
  }
  ensemble_ =
      Ensemble(region_.map.from_target(region_.chains), tuning, Ensemble::Mode::adapting,
               is_last_window_ ? region_.drawing_tilts()
                               : tilts_of(region_.map.triangular().scale_weights(), learning_odds));
  ensemble_.extend(length, most_window_rows);
}

std::optional<Region> Learning::step(const Target& target, const Budget& budget, Random random) {
  if (ensemble_.advance(TargetIn(region_.map, target), budget, random)) return {};
  region_.chains = region_.map.to_target(ensemble_.chains());
  region_.tuning.step_size = ensemble_.tuning().step_size;
  region_.tuning.reach = ensemble_.tuning().reach;
  region_.tuning.energy_range = ensemble_.tuning().energy_range;
  if (is_last_window_) region_.leaps = tally().share(tally().gradients);
  // One chain that lingers in a tail could use up what is left.
  if (ensemble_.is_cut_short()) region_.tail_odds = 0;
  if (is_last_window_ || ensemble_.is_cut_short()) return region_;
  if (end_window(target, budget, random.stream(-1))) return region_;
  return {};
}

// Returns whether learning is over.
bool Learning::end_window(const Target& target, const Budget& budget, Random random) {
  const Trace& trace = ensemble_.trace();
  const Index length = trace.transitions(), dim = target.dim();
  const bool is_inherited = spent_ == 0 && windows_ > 0;
  ++windows_;
  spent_ += tally().gradients;
  region_.leaps = 1.0 * tally().gradients / (tally().trajectories + tally().tilted);
  region_.is_walled |= tally().wall_rate() > walled_rate;

  std::vector<bool> kept = near_the_rest(trace.recent_means().log_density, dim);
  Particles draws = trace.draws(kept);
  Mixing mixing = mixing_of(draws, count_of(kept));
  const auto time = [&] {
    const bool is_tilted = !ensemble_.tilts().empty() && !is_inherited;
    return std::max(mixing.slowest_time / (is_tilted ? tilt_time : 1), mixing.typical_time) *
           trace.spacing();
  };
  const auto is_slow = [&] { return transitions_for_each_time * time() > length; };
  if (is_slow() && windows_ > 1 && budget.allows(valley_cost(trace.chains()))) {
    leave_out_other_regions(TargetIn(region_.map, target), kept);
    draws = trace.draws(kept);
    mixing = mixing_of(draws, count_of(kept));
  }
  // A few chains may leak to another region in every window, so only the rest are judged.
  region_.is_mixed =
      !is_slow() && !mixing.drifting && 4 * count_of(kept) > 3 * trace.chains() && windows_ > 1;
  // Thinned draws that seem independent give only a bound.
  const bool is_unresolved = trace.spacing() > 1 && mixing.slowest_time < least_resolved_time;
  region_.slowest_time = std::min(time(), is_unresolved ? region_.slowest_time : HUGE_VAL);
  region_.replace_chains(kept);

  const double cost = plan_.effective_draws * region_.leaps * region_.slowest_time;
  if (region_.leaps > 24 && tally().gradients > 0.15 * dim * dim) region_.affine.prefer_dense();
  SplitDraws parts = split(draws, count_of(kept), ensemble_.tilts(), region_.map, random);
  parts.are_drifting = mixing.drifting;
  const Progress progress = refit(region_, parts, cost - gaussian_cost * plan_.effective_draws,
                                  target, budget, random.stream(1));
  const bool had_enough = trace.rows() >= telling_rows;
  idle_fits_ = progress.misfit_ratio < useful_fit ? 0 : idle_fits_ + had_enough;
  if (!region_.is_walled) region_.tuning.width = widest_spread(parts, region_.map);

  const double share = idle_fits_ < 2 ? learning_share : idle_learning_share;
  // Tails that are heavier than the map's draw more than their due.
  const double surplus =
      is_inherited ? 1 : std::max(1.0, tally().share(tally().tilted) / learning_odds);
  region_.tail_odds = progress.opens_a_tail || progress.misfits_a_tail ? drawing_odds / surplus : 0;
  if (!region_.is_mixed) spent_unmixed_ = spent_;
  const bool works_on_a_tail = progress.opens_a_tail || (progress.misfits_a_tail && idle_fits_ < 2);
  is_last_window_ =
      region_.is_mixed &&
      !(works_on_a_tail && spent_ - spent_unmixed_ < tail_allowance * plan_.effective_draws) &&
      spent_ >= std::min(share * cost, cost - plan_.effective_draws);
  // The last window only tunes the step to the last map, and parts any copies.
  const auto twice_the_time = static_cast<Index>(2 * region_.slowest_time);
  if (is_last_window_) {
    return_to_the_bulk(region_.chains, parts);
    start_window(std::max(shortest_window, twice_the_time));
    return false;
  }
  const Index needed = is_inherited ? std::min(length, twice_the_time + first_window) : length;
  if (needed >= longest_window) return true;
  const double growth = mixing.drifting ? growth_while_drifting : window_growth;
  start_window(std::max(first_window, 2 * std::lround(growth * needed / 2)));
  return false;
}

void Learning::leave_out_other_regions(const Target& target, std::vector<bool>& kept) const {
  // In many dimensions even a shallow valley can hold chains apart, as shows when they lag.
  const double depth = windows_ > 3 ? 0.5 : 2;
  const Particles means = ensemble_.trace().recent_means();
  Index best = std::find(kept.begin(), kept.end(), true) - kept.begin();
  for (Index c = best; c < std::ssize(kept); ++c) {
    if (kept[c] && means.log_density[c] > means.log_density[best]) best = c;
  }
  const std::vector<bool> apart =
      across_a_valley(target, means.points.row(best).transpose(), means.points, depth);
  std::vector<bool> together = kept;
  for (Index c = 0; c < std::ssize(apart); ++c) together[c] = kept[c] && !apart[c];
  if (count_of(together) > 0) kept = together;
}

void LearningPlan::persist(Archive& archive) { archive("effective_draws", effective_draws); }

void Learning::persist(Archive& archive) {
  archive("region", region_);
  archive("plan", plan_);
  archive("ensemble", ensemble_);
  archive("windows", windows_);
  archive("spent", spent_);
  archive("spent_unmixed", spent_unmixed_);
  archive("idle_fits", idle_fits_);
  archive("is_last_window", is_last_window_);
}

}  // namespace radonflow
