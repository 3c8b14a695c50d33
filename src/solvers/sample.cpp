#include "radonflow/sample.hpp"

#include "core/checks.hpp"

namespace radonflow {
namespace {

class EulerSolver final : public Solver {
 public:
  EulerSolver(const Target& target, SampleOptions options)
      : target_(target), options_(std::move(options)) {}

  void step(State& state) override {
    if (state.steps == 0) {
      state.points = options_.init;
      state.weights = normalised_weights("weights", Vector(), state.points.rows());
      state.log_density = state.weights;
      state.scores = velocity_ = state.points;
      state.method = options_.method->name();
    } else {
      options_.method->velocity(state, {Random(options_.seed).stream(state.steps)}, velocity_);
      state.points += *options_.step_size * velocity_;
    }
    target_.evaluate(state.points, state.log_density, state.scores);
    state.n_gradients += state.points.rows();
    if (state.steps == *options_.steps) state.stop(Status::completed, "took the steps asked for");
  }

  void persist(Archive& /*archive*/) override {}

 private:
  const Target& target_;
  SampleOptions options_;
  Matrix velocity_;
};

}  // namespace

Run start_sampling(const Target& target, SampleOptions options) {
  require(options.method && options.step_size && options.steps && options.init.size() > 0,
          "method, step_size, steps and init are required");
  return Run(std::make_unique<EulerSolver>(target, std::move(options)));
}

}  // namespace radonflow
