#include "radonflow/sample.hpp"

#include "core/checks.hpp"
#include "sampler/sampler.hpp"
#include "solvers/plain_flow.hpp"

namespace radonflow {

Run start_sampling(const Target& target, SampleOptions options) {
  const bool has_init = options.init.size() > 0;
  if (has_init) {
    require_points("init", options.init);
    require(options.init.cols() == target.dim(), "init has ", options.init.cols(),
            " columns, but the target has ", target.dim(), " dimensions");
    options.n_particles = options.init.rows();
  }
  require(options.n_particles >= 1, "n_particles must be at least 1, not ", options.n_particles);
  require(options.steps.value_or(0) >= 0, "steps must not be negative");
  require(options.batch.value_or(1) >= 1, "batch must be at least 1");
  if (options.step_size) {
    require(options.method != nullptr, "step_size needs a method");
    require_positive("step_size", *options.step_size);
  }

  if (!options.check_gradient) options.check_gradient = !target.has_automatic_score();

  const bool is_plain = options.step_size || (has_init && options.steps == 0);
  const bool has_pool = !is_plain && !(has_init && options.method);
  require(has_pool || !options.evidence,
          "evidence needs the warm-up's draws. Leave out the method's step_size, or init");
  const double copies = is_plain ? 4 : has_pool ? 24 : 12;
  require_memory(
      copies * sizeof(double) * options.n_particles * target.dim(),
      text("sampling ", options.n_particles, " particles in ", target.dim(), " dimensions"),
      "Lower n_particles");
  const Index frame_spacing = options.trajectory;
  Run run = is_plain ? Run(std::make_unique<PlainFlow>(target, std::move(options)))
                     : Run(std::make_unique<Sampler>(target, std::move(options)));
  run.keep_trajectory(frame_spacing);
  return run;
}

}  // namespace radonflow
