#include "warmup/hamiltonian.hpp"

#include <cmath>

#include "backend/threads.hpp"
#include "core/particles.hpp"

namespace radonflow {
namespace {

constexpr double divergent_energy = 200;
// A sound step is shorter than this in every whitened coordinate.
constexpr double longest_sound_step = 5;

}  // namespace

const Transition& Hamiltonian::advance(const Target& target, Particles& chains,
                                       const Vector& step_sizes, Index leaps, Random random) {
  const Index count = alive_ = chains.points.rows();
  const Index dim = target.dim();
  report_.acceptance.setZero(count);
  report_.diverged = report_.walled = report_.undefined = 0;
  moving_ = chains;
  momenta_.resize(count, dim);
  start_energy_.resize(count);
  chain_.setLinSpaced(count, 0, count - 1);
  backend::parallel_rows(count, 8.0 * dim, [&](Index c) {
    random.stream(c).fill_normal(&momenta_(c, 0), dim);
    start_energy_[c] = momenta_.row(c).squaredNorm() / 2 - chains.log_density[c];
  });

  for (Index leap = 0; leap < leaps && alive_ > 0; ++leap) {
    backend::parallel_rows(alive_, 2 + 0.5 * dim, [&](Index i) {
      const double step = step_sizes[chain_[i]];
      momenta_.row(i) += step / 2 * moving_.scores.row(i);
      moving_.points.row(i) += step * momenta_.row(i);
    });
    target.evaluate(moving_.points.topRows(alive_), moving_.log_density.head(alive_),
                    moving_.scores.topRows(alive_));
    drop_failures(step_sizes);
  }

  for (Index i = 0; i < alive_; ++i) {
    const double energy = momenta_.row(i).squaredNorm() / 2 - moving_.log_density[i];
    const Index c = chain_[i];
    report_.acceptance[c] = std::min(1.0, std::exp(start_energy_[c] - energy));
    if (random.stream(count + c).uniform() < report_.acceptance[c]) copy_row(moving_, i, chains, c);
  }
  return report_;
}

// Finishes the leap of each trajectory, and ends those that failed.
void Hamiltonian::drop_failures(const Vector& step_sizes) {
  for (Index i = alive_ - 1; i >= 0; --i) {
    const double step = step_sizes[chain_[i]];
    const double log_density = moving_.log_density[i];
    if (std::isfinite(log_density)) {
      momenta_.row(i) += step / 2 * moving_.scores.row(i);
      const double energy = momenta_.row(i).squaredNorm() / 2 - log_density;
      if (energy - start_energy_[chain_[i]] < divergent_energy) continue;
      ++report_.diverged;
    } else if (!(step * momenta_.row(i).cwiseAbs().maxCoeff() < longest_sound_step)) {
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
  }
}

}  // namespace radonflow
