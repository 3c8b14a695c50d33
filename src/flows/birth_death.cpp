#include <cmath>
#include <numeric>

#include "core/checks.hpp"
#include "flows/density.hpp"
#include "radonflow/pair_flows.hpp"
#include "radonflow/pair_sums.hpp"

namespace radonflow {
namespace {

/// Λ, which is +∞ where the density is zero.
Vector death_rates(const Kernel& kernel, const Particles& particles) {
  const auto& [x, weights, log_density, scores] = particles;
  const PointSet points(x);
  const Vector inverse = inverse_density(kernel_sums(kernel, points, points, weights));
  const Vector shares = kernel_sums(kernel, points, points, weights.cwiseProduct(inverse));
  const Eigen::ArrayXd rates = shares.array() - inverse.array().log() - log_density.array();
  const Eigen::ArrayXd living = rates.isFinite().select(weights.array(), 0);
  require(living.sum() > 0, "every particle lies where the density is zero");
  return rates - rates.isFinite().select(living * rates, 0).sum() / living.sum();
}

void reweigh(Vector& weights, const Vector& rates, double step_size) {
  for (Index i = 0; i < weights.size(); ++i)
    weights[i] = std::log(weights[i]) - step_size * rates[i];
  const double largest = weights.maxCoeff();
  for (double& weight : weights) weight = std::exp(weight - largest);
  weights /= weights.sum();
}

// Every copy is of a particle as it was before the step, so that none is copied at another's rate.
void jump(Particles& particles, const Vector& rates, double step_size, Random random) {
  const Index n = rates.size();
  if (n < 2) return;
  std::vector<Index> parents(n);
  std::iota(parents.begin(), parents.end(), 0);
  for (const Index i : random.permutation(n)) {
    if (random.uniform() >= -std::expm1(-step_size * std::abs(rates[i]))) continue;
    const Index other = (i + 1 + random.below(n - 1)) % n;
    if (rates[i] < 0) {
      parents[other] = i;
    } else if (parents[i] == i) {
      parents[i] = other;
    }
  }
  const Particles before = particles;
  for (Index i = 0; i < n; ++i) {
    particles.points.row(i) = before.points.row(parents[i]);
    particles.scores.row(i) = before.scores.row(parents[i]);
    particles.log_density[i] = before.log_density[parents[i]];
  }
}

}  // namespace

BirthDeath::BirthDeath(const Kernel& kernel, Form form, std::shared_ptr<Flow> transport,
                       BandwidthRule rule)
    : KernelFlow(kernel, rule), form_(form), transport_(std::move(transport)) {
  if (!transport_) return;
  require(transport_->name() != name(),
          "transport must be a flow that moves particles, not birth-death");
  require(form == Form::jumps || transport_->takes_weights(), "the transport ", transport_->name(),
          " ignores weights, so it needs the form jumps");
}

bool BirthDeath::is_random() const {
  return form_ == Form::jumps || (moves() && transport_->is_random());
}

void BirthDeath::velocity(const Particles& particles, FlowStep step, MatrixSpan velocity) {
  if (moves()) return transport_->velocity(particles, step, velocity);
  velocity.setZero();
}

void BirthDeath::exchange_mass(Particles& particles, FlowStep step, double step_size) {
  // A transport may tune itself to a longer step than the rates can bear.
  if (step.whitened) step_size = std::min(step_size, 0.5);
  const Vector rates = death_rates(kernel_for(particles.points), particles);
  if (form_ == Form::jumps) return jump(particles, rates, step_size, step.random);
  reweigh(particles.weights, rates, step_size);
}

std::optional<double> BirthDeath::natural_step(const Particles& particles) const {
  return moves() ? transport_->natural_step(particles) : 0.5;
}

}  // namespace radonflow
