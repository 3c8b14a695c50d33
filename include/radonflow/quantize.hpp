// Quantization: from many draws, or a target, to n free points that stand for it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "radonflow/kernel.hpp"
#include "radonflow/solver.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

struct QuantizeOptions {
  /// "auto"; the descents "mmd", "ksd" and "energy"; the flows "mmd-flow" and
  /// "sliced-wasserstein"; or the greedy "herding" and "stein-points".
  std::string method = "auto";

  /// By default Gaussian, or IMQ for "ksd" and "stein-points". With one, "auto" is "mmd".
  std::optional<Kernel> kernel{};

  /// One for each draw. Empty weights are equal.
  Vector weights{};

  /// The target behind the draws, which must outlive the run. "ksd" and "stein-points" need it.
  /// The other methods use its scores to reweigh the draws, as `thin` does.
  const Target* target = nullptr;

  /// Whether distances are taken after dividing each column by its mean absolute deviation. By
  /// default they are, unless `kernel` has a bandwidth or there is a `step_size`.
  std::optional<bool> standardize{};

  /// n starting points, in place of well-chosen draws. Greedy methods keep any number up to n.
  Matrix init{};

  /// This many steps of a flow, or of a descent unless it gets stuck first.
  std::optional<Index> steps{};

  /// With one, a flow takes plain Euler steps x ← x + step_size · v. Without, it tunes itself.
  std::optional<double> step_size{};

  /// "mmd-flow" reads each velocity at a point moved by normal noise of this standard deviation.
  double noise = 0;

  Seed seed = 0;

  /// Points that are among the n already. They come first, and do not move.
  Matrix keep{};

  /// The columns whose values are codes with no order. For "auto", with no kernel, target or init.
  IndexVector categories{};
};

/// Independent inputs. Each function gives one input's quantiles at some levels between 0 and 1.
using IndependentLaws = std::vector<std::function<Vector(const Vector& levels)>>;

/// The run that `quantize` finishes, to take step by step. It keeps no reference to `draws`.
Run start_quantizing(const MatrixView& draws, Index n, const QuantizeOptions& options = {});

/// Uses the target's closed forms or its exact draws if it has them, and otherwise runs the default
/// sampler first. `target` must outlive the run.
Run start_quantizing(const Target& target, Index n, const QuantizeOptions& options = {});

/// It keeps no reference to `laws`.
Run start_quantizing(const IndependentLaws& laws, Index n, const QuantizeOptions& options = {});

inline Result quantize(const MatrixView& draws, Index n, const QuantizeOptions& options = {},
                       const Callback& callback = {}) {
  return start_quantizing(draws, n, options).finish(callback);
}

inline Result quantize(const Target& target, Index n, const QuantizeOptions& options = {},
                       const Callback& callback = {}) {
  return start_quantizing(target, n, options).finish(callback);
}

inline Result quantize(const IndependentLaws& laws, Index n, const QuantizeOptions& options = {},
                       const Callback& callback = {}) {
  return start_quantizing(laws, n, options).finish(callback);
}

}  // namespace radonflow
