#include "mcmc/ensemble.hpp"

namespace radonflow {
namespace {

// A quarter period, π/2, gives N(0, I) independent draws. Durations vary, so that none resonates.
constexpr double shortest_duration = 1.25, longest_duration = 1.8;
constexpr Index halved_over_most_leaps = 8;
constexpr Index leaps_at_a_time = 16, trajectories_for_each_adaptation = 16;
// Among walls, a trajectory that gets through about half the time moves furthest.
constexpr double best_wall_rate = 0.55;
// The step is tuned to the bulk. With this many tilted transitions to each plain one, the bulk
// must lie in what the map takes for a tail.
constexpr Index most_tilted = 2;
constexpr double widest_energy_range = 20, least_useful_step = 0.05;

}  // namespace

Stride Tuning::stride(Index chains) const {
  return {Vector::Constant(chains, step_size), reach * shortest_duration,
          reach * longest_duration * width,    most_leaps,
          halved_over_most_leaps * most_leaps, energy_range};
}

Ensemble::Ensemble(Particles chains, Tuning tuning, Mode mode, Tilts tilts)
    : hamiltonian_(std::move(chains)),
      tuning_(tuning),
      tilts_(std::move(tilts)),
      mode_(mode),
      adapter_(tuning.rejection_goal),
      trace_(this->chains().points.rows(), this->chains().points.cols()) {}

void Ensemble::extend(Index transitions, Index most_rows) {
  trace_.reserve(transitions, most_rows);
  hamiltonian_.order(transitions - trace_.transitions());
}

bool Ensemble::advance(const Target& target, const Budget& budget, Random random) {
  Stride stride = this->stride();
  for (Index leap = 0; leap < leaps_at_a_time; ++leap) {
    const Index busy = hamiltonian_.busy_chains();
    if (busy == 0 || !budget.allows(busy)) return false;
    tally_.gradients += busy;
    for (const Outcome& outcome : hamiltonian_.leap(target, stride, random.stream(leap)))
      note(outcome);
    if (mode_ == Mode::adapting && recent_ >= trajectories_for_each_adaptation) {
      adapt();
      stride = this->stride();
    }
  }
  return is_cut_short();
}

Stride Ensemble::stride() const {
  Stride stride = tuning_.stride(trace_.chains());
  stride.tilts = tilts_;
  stride.counts_tilted = mode_ == Mode::adapting;
  return stride;
}

void Ensemble::note(const Outcome& outcome) {
  if (mode_ == Mode::adapting || outcome.tilt < 0) trace_.add(chains(), outcome.chain);
  tally_.tilted += outcome.tilt >= 0;
  if (outcome.tilt < 0) {
    ++tally_.trajectories;
    tally_.halved += outcome.halvings > 0;
    tally_.diverged += outcome.ending == Ending::diverged;
    tally_.walled += outcome.ending == Ending::walled;
    tally_.undefined += outcome.ending == Ending::undefined;
  } else if (tally_.tilted < most_tilted * (tally_.trajectories + trace_.chains())) {
    return;
  }
  if (mode_ == Mode::adapting && outcome.met_a_jump)
    tuning_.energy_range = std::min(1.2 * tuning_.energy_range, widest_energy_range);
  ++recent_;
  if (outcome.ending == Ending::walled || outcome.ending == Ending::undefined) {
    ++recent_walls_;
  } else {
    recent_rejections_ += outcome.halvings > 0 ? 1 : 1 - outcome.acceptance;
  }
}

// Integration error sets the step, and walls set the duration.
void Ensemble::adapt() {
  if (recent_ > recent_walls_)
    tuning_.step_size *= adapter_.factor(recent_rejections_ / (recent_ - recent_walls_));
  // A jump in the density rejects trajectories however short the step. A smooth target's stable
  // step is about 1 over the largest |score + z|, so far below that nothing is gained.
  const double force = (chains().points + chains().scores).rowwise().norm().maxCoeff();
  tuning_.step_size = std::max(tuning_.step_size, least_useful_step / (1 + force));
  const double excess = static_cast<double>(recent_walls_) / recent_ - best_wall_rate;
  tuning_.reach = std::min(1.0, tuning_.reach * std::exp(-excess / 2));
  tuning_.step_size = std::min(tuning_.step_size, tuning_.reach * longest_duration);
  recent_ = recent_walls_ = 0;
  recent_rejections_ = 0;
}

void Tuning::persist(Archive& archive) {
  archive("step_size", step_size);
  archive("width", width);
  archive("reach", reach);
  archive("rejection_goal", rejection_goal);
  archive("most_leaps", most_leaps);
  archive("energy_range", energy_range);
}

void Tally::persist(Archive& archive) {
  archive("gradients", gradients);
  archive("trajectories", trajectories);
  archive("halved", halved);
  archive("tilted", tilted);
  archive("diverged", diverged);
  archive("walled", walled);
  archive("undefined", undefined);
}

void Ensemble::persist(Archive& archive) {
  archive("hamiltonian", hamiltonian_);
  archive("tuning", tuning_);
  archive("tilts", tilts_);
  archive("mode", mode_);
  archive("adapter", adapter_);
  archive("trace", trace_);
  archive("tally", tally_);
  archive("recent", recent_);
  archive("recent_walls", recent_walls_);
  archive("recent_rejections", recent_rejections_);
}

}  // namespace radonflow
