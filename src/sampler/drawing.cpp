#include "sampler/drawing.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "backend/rows.hpp"
#include "base/normal.hpp"
#include "core/checks.hpp"
#include "core/counted_target.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"
#include "estimates/calibration.hpp"
#include "sampler/diagnosis.hpp"

namespace radonflow {
namespace {

constexpr Index least_derived_columns = 64;
// More chains make larger batches, but copies must first part. With this many draws to a chain,
// that costs about 3%.
constexpr Index draws_for_each_chain = 96, parting_times = 3, most_chains = 8192;
// Thinning loses a little, so draws that take under this many numbers are thinned later.
constexpr double roomy_size = 3e5;
// Trajectories diverge about as often as they should enter the part that they miss. Missing a share
// δ of the mass, five standard deviations out, spoils a variance as having 1/(300 δ²) draws would.
constexpr double tolerable_divergences = 7e-4;
constexpr double least_rejection_goal = 0.02;
constexpr double least_wall_rate = 5e-4;
constexpr double unexpected_cost = 4;  // as a multiple of the plan
constexpr double unaided_share = 0.6;  // of the worst quantity's goal, before control variates

/// A few draws decide a variance under heavy tails, so its error is itself noisy, and counts half.
double overall(const Errors& errors) { return (errors * Errors(1, 0.5, 1)).maxCoeff(); }

/// The largest squared error in the mass of a tilted tail, where one independent draw has error 1.
double tail_error(const Trace& trace, const Tilts& tilts) {
  double worst = 0;
  for (const Tilt& tilt : tilts) {
    const Vector z = trace.points().col(tilt.coordinate);
    Matrix shares = Matrix::Zero(group_count, 1);
    for (Index i = 0; i < z.size(); ++i) shares(i % group_count, 0) += z[i] / tilt.shift > 1;
    shares *= static_cast<double>(group_count) / z.size();
    const double due = std::max(shares.mean(), normal_cdf(-std::abs(tilt.shift)));
    worst = std::max(worst, column_variances(shares)[0] / ((group_count - 1) * due));
  }
  return worst;
}

}  // namespace

std::vector<Index> judged_among(Index count, Index dim) {
  const Index own = std::min(dim, count), others = count - own;
  const Index derived = std::min(others, std::max(least_derived_columns, dim));
  std::vector<Index> judged(own);
  std::iota(judged.begin(), judged.end(), 0);
  for (Index k = 0; k < derived; ++k) judged.push_back(own + k * others / derived);
  return judged;
}

Matrix judged_columns(const Target& target, const MatrixView& points,
                      const VectorView& log_density) {
  const Index n = points.rows(), dim = target.dim();
  const Index block = std::clamp<Index>((1 << 18) / dim, 64, 256);
  Matrix columns;
  std::vector<Index> derived;
  for (Index first = 0; first < n; first += block) {
    const Index size = std::min(block, n - first);
    const Matrix values = target.constrain(points.middleRows(first, size));
    const Index own = std::min(dim, values.cols());
    if (first == 0) {
      const std::vector<Index> judged = judged_among(values.cols(), dim);
      derived.assign(judged.begin() + own, judged.end());
      columns = large_matrix(n, std::ssize(judged) + 1);
    }
    backend::copy_rows(values.leftCols(own), columns.block(first, 0, size, own));
    columns.block(first, own, size, derived.size()) = values(Eigen::seqN(0, size), derived);
  }
  columns.rightCols(1) = log_density;
  return columns;
}

Drawing::Drawing(Region region, Goal goal, LearningPlan plan, Finding finding)
    : region_(std::move(region)), goal_(goal), plan_(plan) {
  harvest_.finding = std::move(finding);
  start();
}

void Drawing::start() {
  if (harvest_.finding) region_.tail_odds = 0;
  const Index count = region_.chains.points.rows();
  const Index wanted = std::min(goal_.rows / draws_for_each_chain, most_chains);
  std::vector<Index> sources(count * std::max<Index>(wanted / count, 1));
  for (Index c = 0; c < std::ssize(sources); ++c) sources[c] = c % count;
  ensemble_ = Ensemble(region_.map.from_target(rows_of(region_.chains, sources)), region_.tuning,
                       Ensemble::Mode::fixed, region_.drawing_tilts());
  judged_spacing_ = 0;
  is_burning_in_ = std::ssize(sources) > count && !harvest_.finding;
  if (is_burning_in_) return ensemble_.extend(parting_times * region_.slowest_time, 1);
  extend(0);
}

// The first stretch is short, since the learning's estimate of the mixing is rough.
void Drawing::extend(Index transitions) {
  const Index chains = ensemble_.trace().chains();
  if (transitions == 0) {
    const double slowest =
        harvest_.finding ? 0 : unaided_share * goal_.worst * region_.slowest_time;
    transitions = std::ceil(std::max<double>(goal_.rows, slowest / 2) / chains);
    planned_cost_ = std::max(planned_cost_, std::max<double>(goal_.rows, slowest) * region_.leaps);
  }
  const double most_rows =
      std::clamp(roomy_size / ensemble_.chains().points.cols(), 2.7 * goal_.rows, 8.0 * goal_.rows);
  ensemble_.extend(transitions, most_rows + chains);
}

std::optional<Harvest> Drawing::step(const Target& target, const Budget& budget, Random random) {
  if (learning_) {
    if (auto region = learning_->step(target, budget.less(budget.left() / 2), random)) {
      region_ = std::move(*region);
      learning_.reset();
      start();
    }
    return {};
  }
  const bool goes_on = ensemble_.advance(TargetIn(region_.map, target), budget, random);
  require_defined(target);
  if (goes_on && !(is_burning_in_ && ensemble_.tally().gradients > budget.left() / 2)) return {};
  if (std::exchange(is_burning_in_, false)) {
    ensemble_ = Ensemble(ensemble_.chains(), region_.tuning, Ensemble::Mode::fixed,
                         region_.drawing_tilts());
    extend(0);
    return {};
  }

  const Tally& tally = ensemble_.tally();
  Finding& finding = harvest_.finding;
  if (ensemble_.trace().rows() == 0) throw OutOfGradients();
  judge_new_draws(target);
  const double factor = shortfall();
  if (!finding && !ensemble_.is_cut_short()) {
    if (relearns(factor, budget)) return {};
    if (factor > 1 && tally.share(tally.diverged) <= tolerable_divergences) {
      extend(ensemble_.trace().transitions() * std::clamp(1.05 * factor, 1.15, 3.0) + 1);
      return {};
    }
  }
  if (!finding && tally.share(tally.diverged) > tolerable_divergences)
    finding = {Doubt::divergences, tally.share(tally.diverged)};
  const double worth = 1 / harvest_.reference.worst_own_error();
  if (!finding && factor > 1 && !(worth > goal_.rows / 3.0)) finding = {Doubt::slow_mixing, worth};
  harvest_.map = std::move(region_.map);
  harvest_.chains = ensemble_.trace().chains();
  harvest_.draws = ensemble_.trace().take();
  return std::move(harvest_);
}

void Drawing::require_defined(const Target& target) const {
  const Tally& tally = ensemble_.tally();
  if (tally.undefined <= 8 + tally.trajectories / 200) return;
  const Vector point = region_.map.points_to_target(ensemble_.undefined_at().transpose()).row(0);
  throw std::invalid_argument(
      text("the log density or its score is NaN next to the bulk of the target, ",
           where_undefined(target, point, region_.chains.points.row(0)),
           ". Return -inf where the density is zero, or declare bounds"));
}

// Constraining can cost as much as a gradient, so no draw is constrained twice.
void Drawing::judge_new_draws(const Target& target) {
  const Trace& trace = ensemble_.trace();
  Matrix& columns = harvest_.columns;
  const Index factor = judged_spacing_ > 0 ? trace.spacing() / judged_spacing_ : 1;
  const Index chains = trace.chains();
  const Index known = judged_spacing_ > 0 ? columns.rows() / chains / factor * chains : 0;
  for (Index row = 0; row < known && factor > 1; ++row)
    columns.row(row) = columns.row(Trace::row_before_thinning(row, chains, factor));
  judged_spacing_ = trace.spacing();
  if (known == trace.rows()) return columns.conservativeResize(known, columns.cols());

  constexpr Index piece = 1024;
  for (Index first = known; first < trace.rows(); first += piece) {
    const Index size = std::min(piece, trace.rows() - first);
    const Particles x = region_.map.to_target(
        {trace.points().middleRows(first, size), {}, trace.log_density().segment(first, size), {}});
    const Matrix more = judged_columns(target, x.points, x.log_density);
    if (first == known) columns.conservativeResize(trace.rows(), more.cols());
    backend::copy_rows(more, columns.middleRows(first, size));
  }
}

// How many times more draws the goal needs.
double Drawing::shortfall() {
  const Trace& trace = ensemble_.trace();
  Reference& reference = harvest_.reference;
  harvest_.meets_walls = ensemble_.tally().wall_rate() >= least_wall_rate;
  harvest_.weights = Matrix();
  reference = Reference(harvest_.columns, harvest_.weights);
  const double error = overall(reference.own_errors());
  const double least =
      std::max({goal_.least * error, unaided_share * goal_.worst * reference.worst_own_error(),
                unaided_share * goal_.worst * tail_error(trace, ensemble_.tilts())});
  if (harvest_.finding || (least > 1 && !ensemble_.is_cut_short())) return least;

  if (!harvest_.meets_walls) {
    const Matrix directions = region_.map.marginals(trace.points().cols()).directions;
    if (auto weights = calibrated_weights(trace.points(), trace.scores(), directions)) {
      Reference sharper(harvest_.columns, *weights);
      if ((sharper.own_errors() / reference.own_errors()).prod() < 1) {
        reference = std::move(sharper);
        harvest_.weights = std::move(*weights);
      }
    }
  }
  return std::max({least, goal_.worst * reference.worst_own_error(),
                   std::min(goal_.sharp * overall(reference.own_errors()), goal_.plenty * error)});
}

bool Drawing::relearns(double shortfall, const Budget& budget) {
  const Tally& tally = ensemble_.tally();
  const bool diverges = tally.share(tally.diverged) > tolerable_divergences &&
                        region_.tuning.rejection_goal > least_rejection_goal;
  const double cost = shortfall * tally.gradients;
  const bool is_dear = shortfall > 2 && cost > unexpected_cost * planned_cost_;
  if (!(diverges || is_dear) || !budget.allows(3 * tally.gradients)) return false;
  // The next map may be no better, and is then kept.
  if (is_dear) planned_cost_ = cost / 2;
  if (diverges) region_.tuning.rejection_goal /= 3;
  learning_.emplace(std::move(region_), plan_, std::move(ensemble_));
  ensemble_ = {};
  return true;
}

void Harvest::persist(Archive& archive) {
  archive("map", map);
  archive("draws", draws);
  archive("chains", chains);
  archive("columns", columns);
  archive("weights", weights);
  archive("reference", reference);
  archive("meets_walls", meets_walls);
  archive("finding", finding);
}

void Drawing::persist(Archive& archive) {
  archive("region", region_);
  archive("goal", goal_);
  archive("plan", plan_);
  archive("learning", learning_);
  archive("ensemble", ensemble_);
  archive("is_burning_in", is_burning_in_);
  archive("judged_spacing", judged_spacing_);
  archive("planned_cost", planned_cost_);
  archive("harvest", harvest_);
}

}  // namespace radonflow
