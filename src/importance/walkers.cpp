#include "importance/walkers.hpp"

#include <cmath>
#include <numbers>

#include "core/statistics.hpp"

namespace radonflow {

void Walkers::start(Calls starts) {
  calls_ = std::move(starts);
  first_log_density_ = calls_.log_density;
  travel_ = 0;
  moves_ = 0;
}

// The proposal fits some places far worse than others, so the steps vary, and a few are tiny.
Matrix Walkers::ask(const Proposal& proposal, Random random) {
  steps_.resize(calls_.size());
  for (double& step : steps_) {
    const double log_factor =
        random.uniform() < 0.15 ? -4 * random.uniform() : 0.4 * random.normal();
    step = std::min(1.0, step_ * std::exp(log_factor));
  }
  return proposal.move(calls_.points, steps_, random);
}

void Walkers::tell(const Calls& proposed, const Proposal& proposal, const Path& path, double beta,
                   Random random) {
  const auto log_weights = [&](const Calls& calls) -> Vector {
    return path.log_density(calls, beta) - proposal.log_density(calls.points);
  };
  const Vector gains = log_weights(proposed) - log_weights(calls_);
  acceptance_ = 0;
  for (Index i = 0; i < calls_.size(); ++i) {
    // An infinite gain comes from a map that has overflowed.
    if (!(std::log(random.uniform()) < gains[i]) || std::isinf(gains[i])) continue;
    calls_.points.row(i) = proposed.points.row(i);
    calls_.log_density[i] = proposed.log_density[i];
    acceptance_ += 1.0 / calls_.size();
    travel_ += (1 - std::sqrt(1 - steps_[i] * steps_[i])) / calls_.size();
  }
  ++moves_;
}

void Walkers::adapt() {
  constexpr double goal = 0.3;
  step_ = std::clamp(step_ * std::exp(acceptance_ - goal), 1e-4, 1.0);
}

// Ranks, since a few chains at a spike or in a far tail would rule the values.
double Walkers::memory() const {
  const auto is_high = [](const Vector& values) {
    return (values.array() > quantile(values, 0.5)).eval();
  };
  const double agreeing = (is_high(first_log_density_) == is_high(calls_.log_density)).count();
  return is_high(first_log_density_).any()
             ? std::sin(std::numbers::pi * (agreeing / calls_.size() - 0.5))
             : 0;
}

void Walkers::persist(Archive& archive) {
  archive("calls", calls_);
  archive("steps", steps_);
  archive("first_log_density", first_log_density_);
  archive("step", step_);
  archive("travel", travel_);
  archive("moves", moves_);
}

}  // namespace radonflow
