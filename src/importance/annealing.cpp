#include "importance/annealing.hpp"

#include <cmath>
#include <utility>

#include "backend/threads.hpp"
#include "base/require.hpp"
#include "importance/weights.hpp"

namespace radonflow {
namespace {

// Efficiency is a round's effective size over its calls. Below these, once or twice, chains move.
constexpr double hopeless_efficiency = 0.015, poor_efficiency = 0.07;
// Above this one the fit is nearly exact, and needs fewer points.
constexpr double exact_efficiency = 0.8, exact_share = 0.7;
constexpr double walked_far = 0.5, faded = 0.5;
constexpr Index most_moves = 30, most_rounds = 1000, most_restarts = 20;
constexpr Index patient_rounds = 12;  // of drawing in vain, before it looks elsewhere
constexpr Index most_counted_modes = 12;
constexpr double least_size = 110;
// Multiples of that size: the effective size that a round should add, and bounds on its calls.
constexpr double fresh_share = 0.8, least_round = 1.2, most_round = 4;
// The first round sees a basin that has 0.3% of the prior, 19 times in 20.
constexpr double first_round = 1024;

Index whole_batches(double count, Index batch) {
  return batch * backend::block_count(static_cast<Index>(count), batch);
}

}  // namespace

Annealing::Annealing(Path path, Calls known, bool has_prior) : known_(std::move(known)) {
  proposal_.has_prior = has_prior;
  restart(std::move(path));
}

void Annealing::restart(Path path) {
  proposal_ = Proposal(Autoregression(path.centre, path.scale), proposal_.has_prior);
  ledger_ = Ledger(std::move(path));
  beta_ = efficiency_ = trained_size_ = 0;
  rounds_ = poor_rounds_ = 0;
}

// A fit of P parameters to an effective size n loses the factor exp(−P/n) in efficiency, and each
// mode has a fit of its own. Where some modes have shown, there may be more to find.
double Annealing::size_goal(const AnnealingPlan& plan) const {
  const double dim = proposal_.dim(),
               modes = std::clamp(modes_, expected_modes_, most_counted_modes);
  const double size = least_size * std::sqrt(modes) + modes * dim * (dim + 10) / 2;
  const bool is_exact = rounds_ > 1 && efficiency_ > exact_efficiency;
  return std::min(is_exact ? exact_share * size : size, plan.most_size);
}

Index Annealing::round_size(const AnnealingPlan& plan) const {
  const double goal = size_goal(plan);
  if (rounds_ == 0)
    return whole_batches(std::min(std::max(first_round, 2 * goal), 6 * plan.most_size), plan.batch);
  if (poor_rounds_ > 1) return whole_batches(goal, plan.batch);
  return whole_batches(goal * std::clamp(fresh_share / efficiency_, least_round, most_round),
                       plan.batch);
}

Matrix Annealing::ask(const AnnealingPlan& plan, Random random) {
  return is_walking_ ? walkers_.ask(proposal_, random) : proposal_.draw(round_size(plan), random);
}

void Annealing::tell(const Calls& calls, const AnnealingPlan& plan, const Budget& budget,
                     Random random) {
  if (is_walking_) {
    walkers_.tell(calls, proposal_, ledger_.path(), beta_, random);
    walkers_.adapt();
    is_walking_ = (walkers_.travel() < walked_far || walkers_.memory() > faded) &&
                  walkers_.moves() < most_moves && budget.allows(calls.size());
    if (!is_walking_) learn(walkers_.calls(), plan, budget);
    return;
  }
  ledger_.add_draws(calls, proposal_);
  ++rounds_;
  if (ledger_.calls().sound_count() < 2 * proposal_.dim() + 8) return seek_support();
  const Vector own = ledger_.path().log_density(calls, beta_) - proposal_.log_density(calls.points);
  efficiency_ = effective_size(shares_of(own)) / calls.size();
  const bool is_fitted = !std::exchange(has_adopted_, false) && trained_size_ > 0;
  poor_rounds_ = is_fitted && efficiency_ < poor_efficiency ? poor_rounds_ + 1 : 0;
  const Index count = whole_batches(1.2 * size_goal(plan), plan.batch);
  is_walking_ =
      poor_rounds_ > (efficiency_ < hopeless_efficiency ? 0 : 1) && budget.allows(4 * count);
  if (!is_walking_) return advance(plan, budget);
  walkers_.start(resample(count, plan, random));
}

void Annealing::learn(const Calls& draws, const AnnealingPlan& plan, const Budget& budget) {
  ledger_.add_chains(draws, beta_);
  advance(plan, budget);
}

// With no prior to go by, the support may be far away or very small.
void Annealing::seek_support() {
  const bool is_lost = ledger_.calls().sound_count() + known_.size() == 0;
  if (rounds_ < (is_lost && !proposal_.has_prior ? 1 : patient_rounds)) return;
  require(rounds_ < 8 * patient_rounds && restarts_ < most_restarts, "the density is zero at ",
          is_lost ? "every" : "nearly every",
          " point that was tried. Pass init with a point inside the support, or narrow the bounds");
  if (is_lost && proposal_.has_prior) return;
  known_.append(ledger_.calls().sound());
  Path path = ledger_.path();
  ++restarts_;
  if (is_lost) {
    path.scale *= std::pow(2.0, restarts_ % 2 == 0 ? -restarts_ : restarts_);
  } else {
    Index best = 0;
    known_.log_density.maxCoeff(&best);
    path = {known_.points.row(best), path.scale / 4};
  }
  restart(std::move(path));
}

// Tempering drags its points about one of their own widths in a round, so a far target needs a
// start that is wide enough to cover it. A prior is left only where the data flatly contradict it.
bool Annealing::widens(const Vector& weights) {
  const double farthest = proposal_.has_prior ? 6 : 3;
  Path path = ledger_.path();
  const Vector reach =
      Cloud{path.standardised(ledger_.calls().points).cwiseAbs2(), weights}.mean().cwiseSqrt();
  if (reach.maxCoeff() < farthest || finding_) return false;
  if (++restarts_ >= most_restarts) {
    finding_ = {Doubt::flat_parameter, 0, foremost(reach, 0.5)};
    return false;
  }
  path.scale.array() *= (reach.array() > farthest / 2).select(3 * reach.array(), 1);
  restart(std::move(path));
  return true;
}

void Annealing::advance(const AnnealingPlan& plan, const Budget& budget) {
  const bool was_there = beta_ == 1;
  beta_ = ledger_.next_beta(beta_, size_goal(plan));
  if (beta_ < 1 && (finding_ || rounds_ >= most_rounds || !budget.allows(round_size(plan)))) {
    if (!finding_) finding_ = {Doubt::unfinished_tempering};
    beta_ = 1;
  }
  if (!finding_) ledger_.forget_before(beta_, proposal_);
  const auto [weights, log_measure] = steady_weights(plan);
  if (!was_there && budget.allows(round_size(plan)) && widens(weights)) return;
  trained_size_ = effective_size(weights);
  const Calls& calls = ledger_.calls();
  proposal_ = proposal_.refitted(calls.points, weights);
  proposal_.refine(calls.points, weights, log_measure);
  // A light mode may yet grow heavy, and needs enough points of its own until then.
  proposal_.even_out(beta_ < 1 ? 0.3 : 0.1);
  modes_ = proposal_.separate_maps(calls.points, weights);
  patch_gaps(weights);
}

// A single point may be all that shows a narrow mode, and no map can be fitted to it. So wherever
// the proposal falls far short, some draws go to the space that a few points had to themselves.
void Annealing::patch_gaps(const Vector& weights) {
  // In many dimensions, few draws near a point tell nothing.
  const Index most_patches = std::clamp<Index>(36 / proposal_.dim(), 1, 6);
  constexpr double least_weight = 1e-4, neighbours = 4, usual_shortfall = 1.5;
  const double least_shortfall = usual_shortfall - std::log(std::max(efficiency_, poor_efficiency));
  const std::vector<Index> rows = heavier_than(weights, least_weight);
  const Calls calls = ledger_.calls().rows(rows);
  const Vector wanted =
      ledger_.path().log_density(calls, beta_).array() - log_sum(ledger_.log_weights(beta_));
  for (int count = 0; count < most_patches && !rows.empty(); ++count) {
    const Eigen::ArrayXd shortfalls = wanted - proposal_.log_density(calls.points);
    const Vector merits = (shortfalls > least_shortfall).select(weights(rows), 0);
    Index best = 0;
    if (merits.maxCoeff(&best) == 0) return;
    proposal_.patch(calls.points.row(best),
                    std::log(neighbours) - ledger_.log_sampling()[rows[best]],
                    beta_ < 1 ? 0.05 : 0.02);
  }
}

Annealing Annealing::again() const {
  Annealing other(ledger_.path(), known_, proposal_.has_prior);
  other.expected_modes_ = std::min(modes_, most_counted_modes);
  return other;
}

void Annealing::adopt(const Annealing& other) {
  proposal_.adopt(other.proposal_, 0.5);
  if (other.finding_) finding_ = other.finding_;
  has_adopted_ = true;
  efficiency_ = 0;
}

std::pair<Vector, Vector> Annealing::steady_weights(const AnnealingPlan& plan) const {
  return ledger_.capped_weights(beta_, 6 / size_goal(plan));
}

Calls Annealing::resample(Index count, const AnnealingPlan& plan, Random random) const {
  return ledger_.calls().rows(resampled(steady_weights(plan).first, count, random));
}

Vector Annealing::surprise(const Calls& calls) const {
  return (calls.log_density - proposal_.log_density(calls.points)).array() -
         log_sum(ledger_.log_weights(1));
}

void Annealing::persist(Archive& archive) {
  archive("ledger", ledger_);
  archive("proposal", proposal_);
  archive("walkers", walkers_);
  archive("known", known_);
  archive("finding", finding_);
  archive("beta", beta_);
  archive("efficiency", efficiency_);
  archive("trained_size", trained_size_);
  archive("rounds", rounds_);
  archive("poor_rounds", poor_rounds_);
  archive("expected_modes", expected_modes_);
  archive("modes", modes_);
  archive("restarts", restarts_);
  archive("is_walking", is_walking_);
  archive("has_adopted", has_adopted_);
}

}  // namespace radonflow
