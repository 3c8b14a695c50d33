#include "sampler/walking.hpp"

#include <cmath>

#include "core/statistics.hpp"
#include "estimates/bridge.hpp"

namespace radonflow {
namespace {

constexpr double burnt_in = 4;  // in correlation times
constexpr Index longest_burn_in = 500, first_look = 128, most_kept_moves = 256;
constexpr double evidence_error = 0.025, least_overlap = 20;

}  // namespace

Matrix Walking::ask(const Proposal& proposal, Random random) {
  if (!is_weighing_) return walkers_.ask(proposal, random);
  const Index chains = walkers_.calls().size();
  return proposal.draw(chains * (1 + proposed_.size() / (2 * chains)), random);
}

bool Walking::tell(const Calls& calls, const Annealing& annealing, const DensityTask& task,
                   Random random) {
  const Proposal& proposal = annealing.proposal();
  if (is_weighing_) {
    proposed_.conservativeResize(proposed_.size() + calls.size());
    proposed_.tail(calls.size()) = calls.log_density - proposal.log_density(calls.points);
    const auto found = log_integral(proposal);
    return !(found && found->standard_error < evidence_error) &&
           3 * proposed_.size() < walkers_.moves() * walkers_.calls().size();
  }
  walkers_.tell(calls, proposal, annealing.ledger().path(), 1, random);
  if (is_burning_in_) {
    walkers_.adapt();
    is_burning_in_ = walkers_.travel() < burnt_in && walkers_.moves() < longest_burn_in;
    if (!is_burning_in_) walkers_.start(walkers_.calls());
    return true;
  }
  keep_draws();
  if (walkers_.moves() < std::max(first_look, next_look_)) return true;
  double shortfall = task.goal.shortfall(harvest(task.target));
  const bool is_stuck = shortfall < 2 && sticks(proposal);
  if (drifts() || (is_stuck && !is_patient_)) return false;
  if (is_stuck) shortfall = 2;
  next_look_ = static_cast<Index>(walkers_.moves() * std::clamp(shortfall, 1.1, 2.0));
  const double spent = static_cast<double>(walkers_.moves() * calls.size());
  const bool is_hopeless =
      spent > 0.1 * task.budget.left() && spent * shortfall > 4.0 * task.budget.left();

  is_weighing_ = shortfall <= 1 && task.wants_evidence;
  return is_weighing_ || (shortfall > 1 && !is_hopeless);
}

// A long run keeps every second move, then every fourth.
void Walking::keep_draws() {
  if (walkers_.moves() % spacing_ != 0) return;
  draws_.append(walkers_.calls());
  const Index chains = walkers_.calls().size();
  if (draws_.size() < most_kept_moves * chains) return;
  std::vector<Index> rows;
  for (Index row = 0; row < draws_.size(); ++row) {
    if (row / chains % 2 == 1) rows.push_back(row);
  }
  draws_ = draws_.rows(rows);
  spacing_ *= 2;
}

bool Walking::drifts() const {
  constexpr double telling = 4;  // standard errors
  const auto levels = draws_.log_density.reshaped(walkers_.calls().size(), Eigen::AutoSize);
  const Index half = levels.cols() / 2;
  if (half == 0) return false;
  const Vector rises = (levels.rightCols(half) - levels.leftCols(half)).rowwise().mean();
  return std::abs(rises.mean()) > telling * std::sqrt(variance(rises) / rises.size());
}

bool Walking::sticks(const Proposal& proposal) const {
  constexpr double share = 0.02, least_ratio = 0.15, ample_size = 8;  // for each chain
  if (draws_.size() == 0) return false;
  const Vector log_weights = draws_.log_density - proposal.log_density(draws_.points);
  const auto size_above = [&](double level) {
    const Vector above = (log_weights.array() > quantile(log_weights, level)).cast<double>();
    return variance(above) /
           variance(above.reshaped(walkers_.calls().size(), Eigen::AutoSize).rowwise().mean());
  };
  return size_above(1 - share) < std::min(least_ratio * size_above(0.5), ample_size);
}

Calls Walking::spaced_draws() const {
  constexpr Index each = 24;
  const Index chains = walkers_.calls().size(), kept = draws_.size() / chains;
  std::vector<Index> rows;
  for (Index t = kept - 1; t >= 0; t -= 1 + kept / each) {
    for (Index c = 0; c < chains; ++c) rows.push_back(t * chains + c);
  }
  return draws_.rows(rows);
}

Harvest Walking::harvest(const Target& target) const {
  const Calls& chains = walkers_.calls();
  Harvest harvest = harvest_of(draws_.size() > 0 ? draws_ : chains, {}, chains.size(), target);
  const double size = 1 / harvest.reference.worst_own_error();
  // Stuck chains are worth a draw each, however wrong their starts were.
  if (draws_.size() == 0 || size < 4.0 * chains.size()) harvest.finding = {Doubt::no_mixing};
  return harvest;
}

std::optional<Estimate> Walking::log_integral(const Proposal& proposal) const {
  // Successive draws are alike, and are taken to be worth a tenth of their number.
  const BridgeTerms bridge(draws_.log_density - proposal.log_density(draws_.points), proposed_,
                           std::log(0.1 * draws_.size() / proposed_.size()));
  if (!(bridge.of_model.sum() >= least_overlap)) return {};
  const Vector of_chains =
      bridge.of_target.reshaped(walkers_.calls().size(), Eigen::AutoSize).rowwise().mean();
  return Estimate{bridge.log_value,
                  std::sqrt(relative_variance(of_chains) + relative_variance(bridge.of_model))};
}

void Walking::persist(Archive& archive) {
  archive("walkers", walkers_);
  archive("draws", draws_);
  archive("proposed", proposed_);
  archive("spacing", spacing_);
  archive("next_look", next_look_);
  archive("is_burning_in", is_burning_in_);
  archive("is_patient", is_patient_);
  archive("is_weighing", is_weighing_);
}

}  // namespace radonflow
