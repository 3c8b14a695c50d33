#include "quantize/descent.hpp"

#include <cmath>

#include "core/checks.hpp"

namespace radonflow::compression {

Descent::Descent(Placement placement, std::shared_ptr<const Discrepancy> discrepancy,
                 Patience patience)
    : Compression(placement.options.method),
      placement_(std::move(placement)),
      discrepancy_(std::move(discrepancy)),
      patience_(patience),
      weights_(normalised_weights("weights", Vector(), placement_.n)) {}

double Descent::objective(const Matrix& points, Matrix& gradient) const {
  const double value = discrepancy_->value_and_gradient(points, weights_, gradient);
  gradient.topRows(placement_.fixed.rows()).setZero();
  return value;
}

void Descent::publish(const Matrix& points, bool is_start, State& state) const {
  placement_.publish(points, is_start ? placement_.n : 0, state);
}

Lbfgs::Objective Descent::bound_objective() const {
  return confined(placement_,
                  [this](const Matrix& x, Matrix& gradient) { return objective(x, gradient); });
}

void Descent::begin() {
  constant_ = placement_.constant ? *placement_.constant : discrepancy_->constant();
  search_.emplace(bound_objective(), placement_.confined(placement_.start),
                  0.02 * placement_.length);
  require(std::isfinite(search_->value()), "method '", placement_.options.method,
          "' cannot start: at a starting point the density is zero, or a value is not finite");
}

void Descent::advance(State& state) {
  const bool is_first = state.steps == 0;
  if (!search_) begin();
  values_.resize(state.steps, INFINITY);  // those of another revision are not known
  const bool moved = is_first || search_->step();
  values_.push_back(std::max(0.0, search_->value() + constant_));
  publish(search_->x(), is_first, state);
  state.record({{"discrepancy", std::sqrt(values_.back())}});
  stop_if_done(moved, state);
}

void Descent::stop_if_done(bool moved, State& state) const {
  const Index steps = std::ssize(values_) - 1;
  const std::optional<Index>& asked = placement_.options.steps;
  if (steps == asked) {
    state.stop(Status::completed, "took the steps asked for");
  } else if (!moved) {
    state.stop(Status::converged, "no step lowers the discrepancy");
  } else if (asked || steps < patience_.window) {
    return;
  } else if (values_[steps] >= (1 - patience_.least_gain) * values_[steps - patience_.window]) {
    state.stop(Status::converged, "the discrepancy has stopped falling");
  } else if (steps >= patience_.most_steps) {
    state.stop(Status::completed, text("took ", steps, " steps; more would gain a little"));
  }
}

void Descent::persist(Archive& archive) {
  archive("start", placement_.start);
  archive("constant", constant_);
  archive("values", values_);
  if (values_.empty()) return;
  if (archive.restoring()) search_.emplace(bound_objective());
  archive("search", *search_);
}

void Descent::go_on_from(const Particles& regions) {
  placement_.start = placement_.scaling.apply(regions.points);
}

std::unique_ptr<Solver> descent(Placement placement) {
  std::unique_ptr<Discrepancy> discrepancy;
  if (placement.target) {
    discrepancy = std::make_unique<KSD>(placement.kernel, *placement.target);
  } else {
    discrepancy = std::make_unique<MMD>(placement.mean);
  }
  // Draws have an error of their own, which soon outweighs what is left of the descent's.
  const Index most_steps = placement.is_exact ? 5000 : 500;
  return std::make_unique<Descent>(std::move(placement), std::move(discrepancy),
                                   Descent::Patience{25, 0.005, most_steps});
}

}  // namespace radonflow::compression
