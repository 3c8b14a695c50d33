#include "warmup/basin.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "backend/products.hpp"
#include "core/checks.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"
#include "warmup/climbers.hpp"

namespace radonflow {
namespace {

using backend::product;
using backend::transposed;

constexpr Index approach_round = 2, most_approach_rounds = 60;
constexpr Index first_window = 6, longest_window = 400, most_window_draws = 128;
constexpr Index most_leaps = 256, most_strays = 128;
constexpr double least_rejection_goal = 0.01;

// A quarter period gives a Gaussian independent draws, and a little less gives the most for each
// gradient.
constexpr double duration_per_sd = 1.4;

/// The standard deviation along the widest direction. The direction comes from half of the chains
/// and its spread from the others, or noise would pass for width. Quantiles ignore tails.
double widest_spread(const Matrix& points, Index chains) {
  if (chains < 2) return 1;
  std::array<std::vector<Index>, 2> halves;
  for (Index i = 0; i < points.rows(); ++i) halves[i % chains % 2].push_back(i);
  const Matrix z = centred(points);
  const Matrix first_half = z(halves[0], Eigen::seqN(0, z.cols()));
  Matrix direction = column_variances(first_half).array().pow(4).transpose();
  for (int iteration = 0; iteration < 5; ++iteration) {
    direction.normalize();
    direction = product(product(direction, transposed(first_half)), first_half);
  }
  direction.normalize();
  const Vector along = product(direction, transposed(z)).row(0)(halves[1]);
  const double spread = (quantile(along, 0.98) - quantile(along, 0.02)) / 4.1;
  return spread > 1 ? spread : 1;
}

}  // namespace

Basin::Basin(const Particles& chains, Coordinates coordinates)
    : coordinates_(std::move(coordinates)), chains_(coordinates_.from_target(chains)) {
  own_step_sizes_.setConstant(chains.points.rows(), step_size_);
  start_window(approach_round);
}

void Basin::step(const Target& target, Home home, Random random) {
  const TargetIn whitened(coordinates_, target);
  if (phase_ == Phase::approaching) {
    approach(whitened, random);
  } else {
    cruise(whitened, random);
  }
  if (burn_in_ > 0) {
    --burn_in_;
    return;
  }
  trace_.add(chains_);
  if (phase_ != Phase::pooling && trace_.transitions() == window_length_) end_window(target, home);
}

void Basin::approach(const Target& target, Random random) {
  step_size_ = quantile(own_step_sizes_, 0.5);
  const auto leaps = static_cast<Index>(std::clamp(std::ceil(duration_ / step_size_), 2.0, 12.0));
  const Transition& done = hamiltonian_.advance(target, chains_, own_step_sizes_, leaps, random);
  for (Index c = 0; c < own_step_sizes_.size(); ++c) {
    const double acceptance = done.acceptance[c];
    own_step_sizes_[c] *= acceptance > 0.6 ? 1.6 : acceptance > 0.01 ? 0.6 : 0.25;
  }
  own_step_sizes_ = own_step_sizes_.cwiseMin(std::numbers::pi / 4);
  wall_hits_ += done.walled + done.undefined;
  trajectories_ += own_step_sizes_.size();
}

void Basin::cruise(const Target& target, Random random) {
  // Steps vary so that no trajectory resonates, and some are much shorter, for stiff regions.
  const Index count = chains_.points.rows();
  Random jitter = random.stream(-1);
  own_step_sizes_.resize(count);
  for (double& size : own_step_sizes_) {
    const bool is_short = jitter.uniform() < 0.06;
    size =
        step_size_ * (is_short ? std::pow(0.05, jitter.uniform()) : 0.75 + 0.5 * jitter.uniform());
  }
  const double wanted = duration_ / step_size_ * (0.8 + 0.4 * jitter.uniform()) + jitter.uniform();
  const auto leaps = static_cast<Index>(std::clamp<double>(wanted, 1, most_leaps));
  const Transition& done = hamiltonian_.advance(target, chains_, own_step_sizes_, leaps, random);

  trajectories_ += count;
  diverged_ += done.diverged;
  wall_hits_ += done.walled + done.undefined;
  undefined_ += done.undefined;
  if (phase_ == Phase::pooling && done.undefined > 0 && undefined_ > 8 + trajectories_ / 200) {
    const Vector point = coordinates_.points_to_target(done.undefined_at.transpose()).row(0);
    throw std::invalid_argument(
        text("the log density or its score is NaN next to the bulk of the target, as at ",
             describe_point(point), ". Return -inf where the density is zero, or declare bounds"));
  }

  // Integration error sets the step, and walls set the duration. The gain fades, so the chains
  // keep their stationary law.
  const double at_walls = static_cast<double>(done.walled + done.undefined) / count;
  const double rejected = at_walls < 1 ? 1 - done.acceptance.mean() / (1 - at_walls) : 0;
  const double gain = 2.0 / (4 + trace_.transitions());
  step_size_ *= std::exp(gain * std::max(-2.0, 1 - rejected / rejection_goal_) / 2);
  duration_ *= std::exp(-4 * gain * std::max(0.0, at_walls - 0.55));
  step_size_ = std::min(step_size_, duration_);
}

void Basin::end_window(const Target& target, Home home) {
  walled_ = walled_ || wall_rate() > (phase_ == Phase::approaching ? 0.3 : 0.05);
  ++windows_;
  if (phase_ == Phase::approaching) {
    const double level = quantile(coordinates_.to_target(chains_).log_density, 0.5);
    const bool rose = level > best_level_ + 0.5 + 0.4 * std::sqrt(target.dim());
    flat_rounds_ = rose ? 0 : flat_rounds_ + 1;
    best_level_ = std::max(best_level_, level);
    refit(near_the_rest(chains_.log_density));
    if (flat_rounds_ < 2 && windows_ < most_approach_rounds) return start_window(approach_round);
    phase_ = Phase::settling;
    windows_ = 0;
    walled_ = false;
    return start_window(first_window);
  }

  const Particles means = trace_.recent_means();
  std::vector<bool> kept = near_the_rest(means.log_density);
  if (windows_ > 1) leave_out_other_basins(TargetIn(coordinates_, target), means, home, kept);
  // A few chains may leak to another basin in every window, so only the rest are judged.
  const Trace::Mixing mixing = trace_.mixing(kept);
  const Index kept_count = std::count(kept.begin(), kept.end(), true);
  const bool kept_most = 4 * kept_count > 3 * std::ssize(kept);
  mixed_ = mixing.worst_size >= 2 && !mixing.drifting && kept_most && windows_ > 1;
  const bool diverges = divergence_rate() > 0.01 && windows_ > 1;
  if (diverges) rejection_goal_ = std::max(rejection_goal_ / 2, 4 * least_rejection_goal);
  typical_time_ = mixing.typical_time;
  // Trajectories are long, and the window cost more than a dense fit would.
  const double leaps = std::min<double>(duration_ / step_size_, most_leaps);
  if (leaps > 24 && leaps * trajectories_ > 0.15 * target.dim() * target.dim())
    coordinates_.prefer_dense();
  refit(kept);
  if (mixed_ || window_length_ >= longest_window) phase_ = Phase::settled;
  if (mixed_ && kept_count < std::ssize(kept)) burn_in_ = window_length_ / 2;
  start_window(2 * ((3 * window_length_ + 3) / 4));
}

void Basin::start_window(Index length) {
  window_length_ = length;
  trajectories_ = diverged_ = wall_hits_ = undefined_ = 0;
  trace_.restart(1, most_window_draws * chains_.points.rows());
}

// A straggler lies further below the median than the spread of the rest, or of a Gaussian,
// explains.
std::vector<bool> Basin::near_the_rest(const Vector& log_density) const {
  const double median = quantile(log_density, 0.5);
  const double usual = 8 + 2 * std::sqrt(chains_.points.cols());
  const double lowest = median - std::max(usual, 3 * (quantile(log_density, 0.9) - median));
  std::vector<bool> kept;
  for (const double level : log_density) kept.push_back(level >= lowest);
  return kept;
}

void Basin::leave_out_other_basins(const Target& target, const Particles& means, Home home,
                                   std::vector<bool>& kept) {
  // In many dimensions even a shallow valley can hold chains apart, as shows when they lag.
  const double depth = windows_ > 3 ? 0.5 : 2;
  const auto apart_from_highest = [&](const std::vector<bool>& among) {
    Index best = std::find(among.begin(), among.end(), true) - among.begin();
    for (Index c = best; c < std::ssize(among); ++c) {
      if (among[c] && means.log_density[c] > means.log_density[best]) best = c;
    }
    return across_a_valley(target, means.points.row(best).transpose(), means.points, depth);
  };
  std::vector<bool> apart = apart_from_highest(std::vector<bool>(kept.size(), true));
  const auto count = [](const std::vector<bool>& flags) {
    return std::count(flags.begin(), flags.end(), true);
  };
  if (home == Home::fullest && 2 * count(apart) > std::ssize(apart)) {
    if (const auto other = apart_from_highest(apart); count(other) < count(apart)) apart = other;
  }
  for (Index c = 0; c < std::ssize(apart); ++c) {
    if (!apart[c]) continue;
    kept[c] = false;
    if (strays_.rows() < most_strays)
      append_rows(strays_, coordinates_.points_to_target(chains_.points.row(c)));
  }
}

void Basin::refit(const std::vector<bool>& kept) {
  const Particles draws = coordinates_.to_target(trace_.draws(kept));
  replace_chains(kept, std::ssize(kept));
  const Particles chains = coordinates_.to_target(chains_);
  if (phase_ == Phase::approaching) {
    coordinates_.fit_affine(draws, walled_);
  } else {
    coordinates_.fit(draws, walled_);
    if (!walled_) {
      const Index count = std::count(kept.begin(), kept.end(), true);
      duration_ =
          duration_per_sd * widest_spread(coordinates_.points_from_target(draws.points), count);
    }
  }
  chains_ = coordinates_.from_target(chains);
}

void Basin::replace_chains(const std::vector<bool>& kept, Index count) {
  std::vector<Index> sources;
  for (Index c = 0; c < std::ssize(kept); ++c) {
    if (kept[c]) sources.push_back(c);
  }
  if (sources.empty()) sources.push_back(0);
  for (Index c = 0; std::ssize(sources) < count; ++c) sources.push_back(sources[c]);
  chains_ = rows_of(chains_, sources);
  own_step_sizes_ = own_step_sizes_(sources).eval();
}

void Basin::start_pool(Index chains, Index most_rows, const std::vector<bool>& is_inside) {
  const bool has_copies = chains > std::count(is_inside.begin(), is_inside.end(), true);
  if (has_copies) burn_in_ = window_length_ / 2;
  replace_chains(is_inside, std::max(chains, chains_.points.rows()));
  start_window(window_length_);
  trace_.restart(std::max<Index>(1, typical_time_ / 2), most_rows);
  phase_ = Phase::pooling;
}

bool Basin::take_more_care() {
  if (rejection_goal_ <= least_rejection_goal) return false;
  rejection_goal_ /= 3;
  step_size_ *= 0.6;
  const bool knows_more = trace_.transitions() > window_length_;
  if (knows_more) refit(std::vector<bool>(chains_.points.rows(), true));
  phase_ = Phase::settling;
  start_window(window_length_ / 4 * 2 + 2);
  return true;
}

double Basin::wall_rate() const {
  return static_cast<double>(wall_hits_) / std::max<Index>(trajectories_, 1);
}

double Basin::divergence_rate() const {
  return static_cast<double>(diverged_) / std::max<Index>(trajectories_, 1);
}

void Basin::persist(Archive& archive) {
  archive("phase", phase_);
  archive("coordinates", coordinates_);
  archive("chains", chains_);
  archive("trace", trace_);
  archive("strays", strays_);
  archive("own_step_sizes", own_step_sizes_);
  archive("step_size", step_size_);
  archive("duration", duration_);
  archive("rejection_goal", rejection_goal_);
  archive("typical_time", typical_time_);
  archive("best_level", best_level_);
  archive("window_length", window_length_);
  archive("windows", windows_);
  archive("flat_rounds", flat_rounds_);
  archive("burn_in", burn_in_);
  archive("trajectories", trajectories_);
  archive("diverged", diverged_);
  archive("wall_hits", wall_hits_);
  archive("undefined", undefined_);
  archive("mixed", mixed_);
  archive("walled", walled_);
}

}  // namespace radonflow
