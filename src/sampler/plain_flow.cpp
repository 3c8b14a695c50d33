#include "sampler/plain_flow.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "backend/rows.hpp"
#include "core/checks.hpp"
#include "core/counted_target.hpp"
#include "core/particles.hpp"
#include "solvers/stein_check.hpp"

namespace radonflow {
namespace {

constexpr Index first_check = 256, most_steps = 1 << 17;
constexpr double largest_square = 1e200;

}  // namespace

void PlainFlow::step(State& state) {
  const CountedTarget target(target_, state.n_gradients);
  if (state.steps == 0) {
    start(state, target);
    require_defined(state, 0);
  } else {
    const Random random = Random(options_.seed).stream(state.steps);
    if (options_.method->moves()) move(state, target, random);
    require_defined(state, state.steps);
    options_.method->exchange_mass(state, {random.stream(-2), state.steps - 1},
                                   options_.step_size.value_or(0));
  }
  state.record({{"log_density", state.weights.dot(state.log_density)}});
  if (!options_.steps) {
    stop_if_settled(state);
  } else if (state.steps == *options_.steps) {
    state.stop(Status::completed, text("took ", state.steps, " steps, as asked"));
  }
  if (state.status == Status::running &&
      state.n_gradients + state.points.rows() > options_.max_gradients.value_or(INT64_MAX))
    state.stop(Status::not_converged, "the particles had not settled. Raise max_gradients");
  if (state.status != Status::running) {
    velocity_ = Matrix();
    options_.method.reset();
  }
}

void PlainFlow::start(State& state, const Target& target) {
  if (options_.init.size() == 0) {
    options_.init = target.starting_points(options_.n_particles.value_or(0), Random(options_.seed));
  }
  const Index needed = options_.init.rows() * (1 + options_.steps.value_or(1));
  if (options_.check_gradient == true) {
    try_within(options_.max_gradients.value_or(INT64_MAX) - needed, target,
               [&](const Target& capped) { check_gradient(capped, options_.init.topRows(1)); });
  }
  static_cast<Particles&>(state) = evaluated(target, std::move(options_.init));
  state.method = options_.method ? options_.method->name() : "init";
}

void PlainFlow::move(State& state, const Target& target, Random random) {
  const Index n = state.points.rows();
  if (velocity_.size() == 0) velocity_ = large_matrix(n, target.dim());
  options_.method->velocity(state, {random, state.steps - 1}, velocity_);
  const double step_size = options_.step_size.value_or(0);
  add_noise(velocity_, options_.method->diffusion(), step_size, random.stream(-1));
  if (!(backend::advance(state.points, step_size, velocity_, velocity_) < largest_square)) {
    Index furthest = 0;
    velocity_.rowwise().squaredNorm().maxCoeff<Eigen::PropagateNaN>(&furthest);
    throw std::invalid_argument(text("the flow diverged at step ", state.steps, " for particle ",
                                     furthest, ": step_size ", step_size, " is too large"));
  }
  state.points.swap(velocity_);
  if (state.steps == 1 && n > 1) {
    require(!(state.points.rowwise() - state.points.row(0)).isZero(0),
            "all the particles coincide, and ", state.method,
            " cannot part them. Pass init with different rows");
  }
  target.evaluate(state.points, state.log_density, state.scores);
}

// Looks each time the step count doubles, and stops once the error no longer falls.
void PlainFlow::stop_if_settled(State& state) {
  if (state.steps < first_check || !std::has_single_bit(static_cast<size_t>(state.steps))) return;
  const double error = stein_error(state);
  const std::string objection = stein_objection(state, *options_.method);
  const double needed_fall = objection.empty() ? 0.5 : 0.99;
  const bool falling =
      error < needed_fall * std::exchange(last_error_, error) && error * state.points.rows() > 1e-3;
  if (falling && state.steps < most_steps) return;
  state.stop(objection.empty() ? Status::converged : Status::not_converged,
             objection.empty() ? "the particles satisfy Stein's identities" : objection);
}

// With fixed steps the state is all that there is, so even a finished run can be made longer.
void PlainFlow::persist(Archive& archive) {
  if (!options_.steps) archive("last_error", last_error_);
}

}  // namespace radonflow
