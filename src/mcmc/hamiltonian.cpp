#include "mcmc/hamiltonian.hpp"

#include <cmath>

#include "backend/inner_loops.hpp"
#include "backend/threads.hpp"
#include "core/particles.hpp"

namespace radonflow {
namespace {

constexpr double hopeless_energy = 200;
// A sound step is shorter than this in every coordinate.
constexpr double longest_sound_step = 5;
constexpr Index most_halvings = 7, telling_halvings = 3;
// A trajectory may fall short of its duration by this share of a step, to spare a leap.
constexpr double spared_share = 0.15;

}  // namespace

Hamiltonian::Hamiltonian(Particles chains)
    : chains_(std::move(chains)),
      proposals_(chains_),
      first_momenta_(chains_.points),
      moving_(chains_),
      momenta_(chains_.points) {}

void Hamiltonian::order(Index transitions) {
  flights_.clear();
  for (Index c = 0; c < chains_.points.rows() && transitions > 0; ++c)
    flights_.push_back({.chain = c, .transitions_left = transitions});
}

double Hamiltonian::Flight::current_step() const {
  return step / static_cast<double>(1 << (checked < 0 ? halvings : checked));
}

const std::vector<Outcome>& Hamiltonian::leap(const Target& target, const Stride& stride,
                                              Random random) {
  const Index busy = busy_chains(), dim = target.dim();
  const auto for_each_slot = [&](const auto& body) {
    backend::parallel_for(busy, [&](Index slot) {
      body(slot, flights_[slot], &moving_.points(slot, 0), &moving_.scores(slot, 0),
           &momenta_(slot, 0));
    });
  };
  // A tilted chain turns about the shifted centre, so it needs a kick only where the tilt has
  // ended.
  const auto kick_for_tilt = [&](const Flight& flight, const double* z, double* p) {
    if (flight.tilt < 0) return;
    const Tilt& tilt = stride.tilts[flight.tilt];
    if (!tilt.acts_at(z[tilt.coordinate]))
      p[tilt.coordinate] -= tilt.shift * flight.current_step() / 2;
  };
  for_each_slot([&](Index slot, const Flight& flight, double* z, const double* s, double* p) {
    if (flight.leaps == 0) begin(slot, stride, random.stream(flight.chain));
    kick_for_tilt(flight, z, p);
    backend::kick_and_turn(z, s, p, dim, flight.current_step() / 2, flight.cosine, flight.sine);
    if (flight.tilt < 0) return;
    const Tilt& tilt = stride.tilts[flight.tilt];
    z[tilt.coordinate] += tilt.shift * (1 - flight.cosine);
    p[tilt.coordinate] += tilt.shift * flight.sine;
  });
  target.evaluate(moving_.points.topRows(busy), moving_.log_density.head(busy),
                  moving_.scores.topRows(busy));
  endings_.resize(busy);
  for_each_slot([&](Index slot, const Flight& flight, double* z, const double* s, double* p) {
    kick_for_tilt(flight, z, p);
    endings_[slot] =
        judge(slot, backend::kick(z, s, p, dim, flight.current_step() / 2) / 2, stride);
  });

  outcomes_.clear();
  for (Index slot = busy - 1; slot >= 0; --slot) {
    if (!endings_[slot]) continue;
    Flight& flight = flights_[slot];
    outcomes_.push_back({flight.chain, *endings_[slot], flight.halvings, flight.acceptance,
                         flight.halvings >= telling_halvings && flight.checked < 0 &&
                             *endings_[slot] == Ending::sound &&
                             flight.range() > stride.energy_range,
                         flight.tilt});
    if (endings_[slot] == Ending::undefined) undefined_at_ = moving_.points.row(slot);
    flight.leaps = 0;
    flight.transitions_left -= stride.counts_tilted || flight.tilt < 0;
    if (flight.transitions_left > 0) continue;
    flight = flights_.back();
    flights_.pop_back();
    copy_row(moving_, busy_chains(), moving_, slot);
    momenta_.row(slot) = momenta_.row(busy_chains());
  }
  return outcomes_;
}

void Hamiltonian::begin(Index slot, const Stride& stride, Random random) {
  Flight& flight = flights_[slot];
  const double duration = std::lerp(stride.shortest, stride.longest, random.uniform());
  const double longest_step = stride.step_sizes[flight.chain];
  flight.leaps =
      std::clamp<double>(std::ceil(duration / longest_step - spared_share), 1, stride.most_leaps);
  flight.step = std::min(longest_step, duration / flight.leaps);
  flight.halvings = 0;
  flight.checked = -1;
  flight.acceptance = 0;
  flight.threshold = random.uniform();
  flight.tilt = draw_tilt(stride.tilts, &chains_.points(flight.chain, 0), random);
  random.fill_normal(&first_momenta_(flight.chain, 0), momenta_.cols());
  take_off(slot, stride);
}

void Hamiltonian::take_off(Index slot, const Stride& stride) {
  Flight& flight = flights_[slot];
  const bool goes_back = flight.checked >= 0;
  copy_row(goes_back ? proposals_ : chains_, flight.chain, moving_, slot);
  momenta_.row(slot) = first_momenta_.row(flight.chain);
  flight.leaps_left = flight.leaps << (goes_back ? flight.checked : flight.halvings);
  flight.cosine = std::cos(flight.current_step());
  flight.sine = std::sin(flight.current_step());
  flight.start_energy = flight.least_energy = flight.most_energy =
      momenta_.row(slot).squaredNorm() / 2 + potential(slot, stride);
}

double Hamiltonian::potential(Index slot, const Stride& stride) const {
  if (flights_[slot].tilt < 0) return -moving_.log_density[slot];
  const Tilt& tilt = stride.tilts[flights_[slot].tilt];
  return -moving_.log_density[slot] - tilt.log_factor(moving_.points(slot, tilt.coordinate));
}

std::optional<Ending> Hamiltonian::judge(Index slot, double kinetic, const Stride& stride) {
  Flight& flight = flights_[slot];
  const double log_density = moving_.log_density[slot], energy = kinetic + potential(slot, stride);
  const bool goes_back = flight.checked >= 0;
  if (!std::isfinite(log_density) &&
      flight.current_step() * momenta_.row(slot).cwiseAbs().maxCoeff() < longest_sound_step) {
    return goes_back ? Ending::sound : std::isnan(log_density) ? Ending::undefined : Ending::walled;
  }
  flight.least_energy = std::min(flight.least_energy, energy);
  flight.most_energy = std::isfinite(energy) ? std::max(flight.most_energy, energy) : HUGE_VAL;
  const bool is_unstable = flight.range() > stride.energy_range;
  --flight.leaps_left;

  if (goes_back) {
    if (is_unstable) return go_back(slot, stride);
    return flight.leaps_left > 0 ? std::nullopt : std::optional(Ending::sound);
  }
  if (is_unstable && flight.halvings < most_halvings &&
      flight.leaps << (flight.halvings + 1) <= stride.most_halved_leaps) {
    ++flight.halvings;
    take_off(slot, stride);
    return {};
  }
  const double rise = std::max(0.0, log_density - chains_.log_density[flight.chain]);
  const double error = (energy - flight.start_energy) / (1 + stride.leniency * rise);
  if (!(std::isfinite(error) && error < hopeless_energy)) return Ending::diverged;
  if (flight.leaps_left > 0) return {};

  flight.acceptance = std::min(1.0, std::exp(-error));
  if (!(flight.threshold < flight.acceptance)) return Ending::sound;
  if (flight.halvings == 0) {
    copy_row(moving_, slot, chains_, flight.chain);
    return Ending::sound;
  }
  copy_row(moving_, slot, proposals_, flight.chain);
  first_momenta_.row(flight.chain) = -momenta_.row(slot);
  return go_back(slot, stride);
}

// Tries the next longest step on the way back. Once all have failed, the proposal stands.
std::optional<Ending> Hamiltonian::go_back(Index slot, const Stride& stride) {
  Flight& flight = flights_[slot];
  if (++flight.checked == flight.halvings) {
    copy_row(proposals_, flight.chain, chains_, flight.chain);
    return Ending::sound;
  }
  take_off(slot, stride);
  return {};
}

void Hamiltonian::Flight::persist(Archive& archive) {
  archive("chain", chain);
  archive("transitions_left", transitions_left);
  archive("leaps", leaps);
  archive("halvings", halvings);
  archive("checked", checked);
  archive("leaps_left", leaps_left);
  archive("tilt", tilt);
  archive("step", step);
  archive("cosine", cosine);
  archive("sine", sine);
  archive("start_energy", start_energy);
  archive("least_energy", least_energy);
  archive("most_energy", most_energy);
  archive("acceptance", acceptance);
  archive("threshold", threshold);
}

void Hamiltonian::persist(Archive& archive) {
  archive("chains", chains_);
  archive("proposals", proposals_);
  archive("first_momenta", first_momenta_);
  archive("flights", flights_);
  archive("moving", moving_);
  archive("momenta", momenta_);
  archive("undefined_at", undefined_at_);
}

}  // namespace radonflow
