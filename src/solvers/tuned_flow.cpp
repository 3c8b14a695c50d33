#include "solvers/tuned_flow.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "backend/rows.hpp"
#include "core/particles.hpp"
#include "solvers/stein_check.hpp"

namespace radonflow {
namespace {

constexpr Index first_check = 4, most_steps = 4096;
constexpr double coolest = 0.05;

bool is_power_of_two(Index value) { return std::has_single_bit(static_cast<size_t>(value)); }

}  // namespace

double warmth(Index step, Index total_steps) {
  return std::clamp(2 * (1 - (step + 0.5) / total_steps), coolest, 1.0);
}

Index cap_steps(MatrixSpan velocity, double step_size, double reach, Vector& step_sizes) {
  const double cap = reach * 0.5 * std::max(1.0, std::sqrt(velocity.cols() / 8.0));
  const double fastest = cap * cap / (step_size * step_size);
  step_sizes.resize(velocity.rows());
  backend::row_dots(velocity, velocity, step_sizes);
  Index capped = 0;
  for (Index i = 0; i < velocity.rows(); ++i) {
    const double speed2 = std::exchange(step_sizes[i], step_size);
    if (speed2 <= fastest) continue;
    ++capped;
    step_sizes[i] = std::isfinite(speed2) ? cap / std::sqrt(speed2) : 0;
    if (step_sizes[i] == 0) velocity.row(i).setZero();
  }
  return capped;
}

TunedFlow::TunedFlow(const Particles& start, Map coordinates, std::optional<Index> steps)
    : coordinates_(std::move(coordinates)),
      marginals_(coordinates_.marginals(start.points.cols())),
      particles_(coordinates_.from_target(start)),
      total_steps_(steps.value_or(-1)) {}

TunedFlow::TunedFlow(const Particles& start, std::optional<Index> steps)
    : TunedFlow(start, Map(), steps) {
  follows_particles_ = true;
}

void TunedFlow::step(Flow& flow, const Target& target, Random random) {
  // Far from the target its shape changes as the particles move.
  const bool is_far = error_ > 0.05 && steps_ < 256;
  if (follows_particles_ && !cooling() && (steps_ == 0 || is_far || is_power_of_two(steps_))) {
    follow_particles();
  }
  velocity_.swap(previous_velocity_);
  velocity_.resize(particles_.points.rows(), target.dim());
  flow.velocity(particles_,
                {random, steps_, true, marginals_.shares.size() > 0 ? &marginals_ : nullptr},
                velocity_);
  choose_step_size(flow);
  const double step_size = step_size_ * (cooling() ? warmth(steps_, total_steps_) : 1);
  if (flow.moves()) {
    Matrix noise = Matrix::Zero(flow.diffusion() > 0 ? velocity_.rows() : 0, target.dim());
    add_noise(noise, flow.diffusion(), step_size, random.stream(-1));
    move(TargetIn(coordinates_, target), step_size, noise);
  }
  flow.exchange_mass(particles_, {random.stream(-2), steps_, true}, step_size);
  ++steps_;
  error_ = stein_error(particles_);
  if (total_steps_ < 0) cool_if_settled();
}

void TunedFlow::follow_particles() {
  backend::ColumnMoments moments;
  moments.measure(particles_.points, particles_.scores, particles_.weights);
  if (moments.misfit() < 0.01 * moments.variance().sum()) return;  // they still whiten the target
  const Particles current = coordinates_.to_target(particles_);
  whitening_.fit(current, false);
  coordinates_ = Map(whitening_);
  marginals_ = coordinates_.marginals(particles_.points.cols());
  particles_ = coordinates_.from_target(current);
  velocity_.resize(0, 0);  // it says nothing of the new coordinates
}

// Malitsky and Mishchenko (2020): grow slowly, but stay below half of |Δx| / |Δv|.
void TunedFlow::choose_step_size(const Flow& flow) {
  if (const auto natural = flow.natural_step(particles_)) {
    step_size_ = *natural;
  } else if (previous_velocity_.size() > 0) {
    const double stable = (particles_.points - previous_.points).norm() /
                          (2 * (velocity_ - previous_velocity_).norm());
    if (!cooling() && stable > 0) step_size_ = std::min(1.5 * step_size_, stable);
  } else if (step_size_ == 0) {
    step_size_ = 0.1;
  }
}

// Caps each particle's drift, and undoes it if it ends where the density is not finite. The cap
// widens while most particles strain against it and gain by it.
void TunedFlow::move(const Target& target, double step_size, const Matrix& noise) {
  const Index n = particles_.points.rows();
  std::swap(particles_, previous_);
  particles_.points.resize(n, target.dim());
  particles_.scores.resize(n, target.dim());
  particles_.log_density.resize(n);
  particles_.weights = previous_.weights;

  const Index capped = cap_steps(velocity_, step_size, reach_, factors_);
  backend::add_scaled_rows(previous_.points, velocity_, factors_, particles_.points);
  if (noise.size() > 0) particles_.points += step_size * noise;
  target.evaluate(particles_.points, particles_.log_density, particles_.scores);

  for (Index i = 0; i < n; ++i) {
    if (std::isfinite(particles_.log_density[i])) continue;
    copy_row(previous_, i, particles_, i);
    if (cooling()) ++undone_while_cooling_;
  }
  const bool gained = particles_.log_density.mean() > previous_.log_density.mean();
  reach_ = gained && 2 * capped > n ? 2 * reach_ : std::max(1.0, reach_ / 4);
}

// Looks each time the step count doubles.
void TunedFlow::cool_if_settled() {
  if (steps_ < first_check || !is_power_of_two(steps_)) return;
  const double error = error_ * particles_.points.rows();  // 1 for independent draws
  const double before = std::exchange(last_error_, error);
  const bool is_poor = error > 1 && steps_ < (follows_particles_ ? 256 : 16);
  const bool falling = error > 0.01 && error < (error > 1 ? 0.9 : 0.5) * before;
  if ((!falling && !is_poor) || 2 * steps_ >= most_steps) total_steps_ = 2 * steps_;
}

void TunedFlow::persist(Archive& archive) {
  archive("coordinates", coordinates_);
  archive("whitening", whitening_);
  archive("marginal_directions", marginals_.directions);
  archive("marginal_shares", marginals_.shares);
  archive("particles", particles_);
  archive("previous_points", previous_.points);
  archive("velocity", velocity_);
  archive("steps", steps_);
  archive("total_steps", total_steps_);
  archive("undone_while_cooling", undone_while_cooling_);
  archive("step_size", step_size_);
  archive("reach", reach_);
  archive("error", error_);
  archive("last_error", last_error_);
  archive("follows_particles", follows_particles_);
}

}  // namespace radonflow
