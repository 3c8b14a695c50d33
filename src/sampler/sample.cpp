#include "radonflow/sample.hpp"

#include "core/checks.hpp"
#include "sampler/density_sampler.hpp"
#include "sampler/plain_flow.hpp"
#include "sampler/sampler.hpp"

namespace radonflow {

Run start_sampling(const Target& target, SampleOptions options) {
  const bool has_init = options.init.size() > 0;
  if (has_init) {
    require_points("init", options.init);
    require(options.init.cols() == target.dim(), "init has ", options.init.cols(),
            " columns, but the target has ", target.dim(), " dimensions");
  }
  const Index rows = options.init.rows();
  const bool is_plain = options.step_size || (has_init && options.steps == 0);
  const Index n = options.n_particles.value_or(rows > (is_plain ? 0 : 1) ? rows : 1024);
  options.n_particles = n;
  require(n >= 1, "n_particles must be at least 1, not ", n);
  require(!is_plain || !has_init || rows == n, "n_particles is ", n, ", but init has ", rows,
          " rows, and plain steps need one for each particle");
  require(options.steps.value_or(0) >= 0, "steps must not be negative");
  require(options.batch.value_or(1) >= 1, "batch must be at least 1");
  if (options.step_size) {
    require(options.method != nullptr, "step_size needs a method");
    require_positive("step_size", *options.step_size);
  }

  require(target.has_score() || !(options.method || options.steps),
          "flows need scores, and this target has no gradient. Leave out method and steps");

  // Without gradients, a run that needs more is hopeless, and calls are dear.
  if (!target.has_score() && !options.max_gradients)
    options.max_gradients = std::max<Index>(2'000'000, 1000 * n);
  if (!options.check_gradient) options.check_gradient = !target.has_automatic_score();

  const bool has_pool = !is_plain && Sampler::warms_up(options);
  if (const auto most = options.max_gradients) {
    const Index least =
        is_plain ? n * (1 + options.steps.value_or(1)) : Sampler::least_gradients(options);
    require(*most >= least, "max_gradients is ", *most,
            ", which is too small for any answer: this run needs at least ", least);
  }
  require(has_pool || !options.evidence,
          "evidence needs the warm-up's draws. Leave out the method's step_size, or init");
  const double copies = is_plain ? 4 : has_pool ? 28 : 12;
  require_memory(copies * sizeof(double) * n * target.dim(),
                 text("sampling ", n, " particles in ", target.dim(), " dimensions"),
                 "Lower n_particles");
  const Index frame_spacing = options.trajectory;
  Run run = is_plain ? Run(std::make_unique<PlainFlow>(target, std::move(options)))
            : !target.has_score()
                ? Run(std::make_unique<DensitySampler>(target, std::move(options)))
                : Run(std::make_unique<Sampler>(target, std::move(options)));
  run.keep_trajectory(frame_spacing);
  return run;
}

}  // namespace radonflow
