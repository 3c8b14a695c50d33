#include "warmup/hamiltonian.hpp"

#include <cmath>

#include "backend/rows.hpp"
#include "backend/threads.hpp"
#include "core/particles.hpp"

namespace radonflow {
namespace {

constexpr double divergent_energy = 200;
// A sound step is shorter than this in every whitened coordinate.
constexpr double longest_sound_step = 5;

}  // namespace

// Half a step of the live momenta. Each block of them then goes to `next`, while it is in cache.
template <class Next>
void Hamiltonian::kick_and(const Next& next) {
  const Index dim = momenta_.cols();
  backend::parallel_blocks(
      alive_, 8 + 1024 / dim / 8 * 8, 1 + 0.25 * dim, [&](Index first, Index size) {
        auto momenta = momenta_.middleRows(first, size);
        backend::add_scaled_rows(momenta, moving_.scores.middleRows(first, size),
                                 half_steps_.segment(first, size), momenta);
        next(first, momenta);
      });
}

const Transition& Hamiltonian::advance(const Target& target, Particles& chains,
                                       const Vector& step_sizes, Index leaps, Random random) {
  const Index count = alive_ = chains.points.rows();
  const Index dim = target.dim();
  report_.acceptance.setZero(count);
  report_.diverged = report_.walled = report_.undefined = 0;
  moving_ = chains;
  momenta_.resize(count, dim);
  kinetic_.resize(count);
  steps_ = step_sizes;
  half_steps_ = step_sizes / 2;
  chain_.setLinSpaced(count, 0, count - 1);
  random.stream(0).fill_normal(momenta_.data(), momenta_.size());
  backend::row_dots(momenta_, momenta_, kinetic_);
  start_energy_ = kinetic_ / 2 - chains.log_density;

  for (Index leap = 0; leap < leaps && alive_ > 0; ++leap) {
    kick_and([&](Index first, auto momenta) {
      auto points = moving_.points.middleRows(first, momenta.rows());
      backend::add_scaled_rows(points, momenta, steps_.segment(first, momenta.rows()), points);
    });
    target.evaluate(moving_.points.topRows(alive_), moving_.log_density.head(alive_),
                    moving_.scores.topRows(alive_));
    kick_and([&](Index first, auto momenta) {
      backend::row_dots(momenta, momenta, kinetic_.segment(first, momenta.rows()));
    });
    drop_failures();
  }

  for (Index i = 0; i < alive_; ++i) {
    const double energy = kinetic_[i] / 2 - moving_.log_density[i];
    const Index c = chain_[i];
    report_.acceptance[c] = std::min(1.0, std::exp(start_energy_[c] - energy));
    if (random.stream(count + c).uniform() < report_.acceptance[c]) copy_row(moving_, i, chains, c);
  }
  return report_;
}

// Where the density is not finite the score is zero, so the last kick changed nothing.
void Hamiltonian::drop_failures() {
  for (Index i = alive_ - 1; i >= 0; --i) {
    const double log_density = moving_.log_density[i];
    if (std::isfinite(log_density)) {
      if (kinetic_[i] / 2 - log_density - start_energy_[chain_[i]] < divergent_energy) continue;
      ++report_.diverged;
    } else if (!(steps_[i] * momenta_.row(i).cwiseAbs().maxCoeff() < longest_sound_step)) {
      ++report_.diverged;
    } else if (std::isnan(log_density)) {
      ++report_.undefined;
      report_.undefined_at = moving_.points.row(i);
    } else {
      ++report_.walled;
    }
    --alive_;
    copy_row(moving_, alive_, moving_, i);
    momenta_.row(i) = momenta_.row(alive_);
    chain_[i] = chain_[alive_];
    for (Vector* each : {&kinetic_, &steps_, &half_steps_}) (*each)[i] = (*each)[alive_];
  }
}

}  // namespace radonflow
