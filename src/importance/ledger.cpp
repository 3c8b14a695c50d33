#include "importance/ledger.hpp"

#include <cmath>

#include "core/particles.hpp"
#include "importance/weights.hpp"

namespace radonflow {
namespace {

void append_values(Vector& values, const Vector& more) {
  values.conservativeResize(values.size() + more.size());
  values.tail(more.size()) = more;
}

}  // namespace

void Calls::append(const Calls& more) {
  append_rows(points, more.points);
  append_values(log_density, more.log_density);
}

Calls Calls::sound() const { return rows(heavier_than(log_density, -HUGE_VAL)); }

Vector Path::log_density(const Calls& calls, double beta) const {
  const Eigen::ArrayXd own = calls.log_density;
  return own.isFinite().select(beta * own + (1 - beta) * log_start(calls.points).array(),
                               -HUGE_VAL);
}

Vector Ledger::Round::log_rate(const Calls& calls, const Path& path) const {
  return log_factor +
         (proposal.size() > 0 ? proposal.log_density(calls.points) : path.log_density(calls, beta))
             .array();
}

void Ledger::add_draws(const Calls& calls, const Proposal& proposal) {
  add(calls, {proposal, 0, std::log(calls.size())});
}

void Ledger::add_chains(const Calls& calls, double beta) {
  add(calls, {{}, beta, std::log(calls.size()) - log_sum(log_weights(beta))});
}

void Ledger::add(const Calls& calls, Round round) {
  constexpr double negligible_share = 0.01;
  if (calls_.size() > 0) {
    Matrix both(calls_.size(), 2);
    both << log_sampling_, round.log_rate(calls_, path_);
    log_sampling_ = log_row_sums(both);
  }
  rounds_.push_back(std::move(round));

  Matrix rates(calls.size(), std::ssize(rounds_));
  for (Index t = 0; t < rates.cols(); ++t) rates.col(t) = rounds_[t].log_rate(calls, path_);
  const Vector totals = log_row_sums(rates);
  calls_.append(calls);
  append_values(log_sampling_, totals);
  for (Index t = rates.cols() - 2; t >= 0; --t) {
    if ((rates.col(t) - totals).array().exp().mean() < negligible_share)
      rounds_.erase(rounds_.begin() + t);
  }
}

std::pair<Vector, Vector> Ledger::capped_weights(double beta, double greatest_share) const {
  const Vector raw = log_weights(beta);
  const Vector kept = raw.cwiseMin(log_cap(raw, greatest_share));
  const Eigen::ArrayXd lowered = raw.array().isFinite().select(raw - kept, 0);
  return {shares_of(kept), -log_sampling_.array() - lowered};
}

double Ledger::next_beta(double beta, double size) const {
  constexpr int bisections = 18;
  const Vector now = log_weights(beta),
               slopes = (calls_.log_density - path_.log_start(calls_.points))
                            .cwiseMax(std::numeric_limits<double>::lowest());
  const auto holds = [&](double rise) {
    return effective_size(shares_of(now + rise * slopes)) >= size;
  };
  if (holds(1 - beta)) return 1;
  if (!holds(0)) return beta;
  double low = -710, high = 0;  // the logarithm of the rise, as a share of what is left
  for (int step = 0; step < bisections; ++step)
    (holds((1 - beta) * std::exp((low + high) / 2)) ? low : high) = (low + high) / 2;
  return beta + (1 - beta) * std::exp(low);
}

void Ledger::forget_before(double beta, const Proposal& proposal) {
  constexpr double negligible = 16;  // in nats
  const Vector now = log_weights(beta), last = log_weights(1);
  const Vector drawn = proposal.log_density(calls_.points) - log_sampling_;
  const auto relative = [](const Vector& values) {
    return (values.array() - values.maxCoeff()).eval();
  };
  const auto kept =
      heavier_than(relative(now).max(relative(last)).max(relative(drawn)), -negligible);
  calls_ = calls_.rows(kept);
  log_sampling_ = log_sampling_(kept).eval();
}

void Ledger::Round::persist(Archive& archive) {
  archive("proposal", proposal);
  archive("beta", beta);
  archive("log_factor", log_factor);
}

void Ledger::persist(Archive& archive) {
  archive("path", path_);
  archive("calls", calls_);
  archive("log_sampling", log_sampling_);
  archive("rounds", rounds_);
}

}  // namespace radonflow
