// Sampling: from an unnormalised log density to n interacting particles.
#pragma once

#include <memory>
#include <optional>

#include "radonflow/flow.hpp"
#include "radonflow/solver.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

struct SampleOptions {
  /// By default the rows of `init`, or 1024 without one or for a single guess.
  std::optional<Index> n_particles{};
  Seed seed = 0;

  /// The flow to run. Without one, the default sampler runs and may fall back on its warm-up.
  std::shared_ptr<Flow> method{};

  /// With a step size, `method` takes plain Euler steps x ← x + step_size · v, with no warm-up and
  /// no whitening. Without one it tunes itself.
  std::optional<double> step_size{};

  /// Exactly this many flow steps, in place of the stopping rule.
  std::optional<Index> steps{};

  /// One guess, or any number of points, such as an earlier result's. The warm-up starts there.
  /// A named method skips it if there is a row for each particle.
  Matrix init{};

  /// Whether to compare the score with the log density before starting. By default it does,
  /// unless the score is automatic.
  std::optional<bool> check_gradient{};

  /// Keeps the particles of every so many steps in the result's `trajectory`. Zero keeps none.
  Index trajectory = 0;

  /// The warm-up evaluates about this many points at once, or more. The bits depend on it.
  std::optional<Index> batch{};

  /// A hard cap on the points evaluated. The run plans for it, and still returns `n_particles`.
  std::optional<Index> max_gradients{};

  /// Whether to set the result's `log_evidence`.
  bool evidence = false;
};

/// The run that `sample` finishes, to take step by step. `target` must outlive it.
Run start_sampling(const Target& target, SampleOptions options = {});

inline Result sample(const Target& target, SampleOptions options = {},
                     const Callback& callback = {}) {
  return start_sampling(target, std::move(options)).finish(callback);
}

}  // namespace radonflow
