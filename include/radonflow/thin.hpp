// Thinning: from many draws to the n rows of them that stand for them best.
#pragma once

#include <optional>
#include <string>

#include "radonflow/kernel.hpp"
#include "radonflow/solver.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

struct ThinOptions {
  /// "auto", "herding", "stein" or "kernel-thinning". Only "stein" picks a row twice,
  /// unless it weighs over 1/n.
  std::string method = "auto";

  /// With one, "auto" minimises its MMD and nothing else.
  std::optional<Kernel> kernel{};

  /// One for each draw. Empty weights are equal, and a row of weight zero is never picked.
  Vector weights{};

  /// The target's score at each draw. "stein" needs them. The other methods use them to reweigh
  /// the draws, which corrects the sample's own errors in means and variances.
  Matrix scores{};

  /// In place of `scores`: it is evaluated at each draw, and rows of zero density are left out.
  const Target* target = nullptr;

  /// Whether distances are taken after dividing each column by its mean absolute deviation. By
  /// default they are, unless `kernel` has a bandwidth.
  std::optional<bool> standardize{};

  /// Compress++'s g, for "kernel-thinning": its last stage chooses among 2^(g+1)·n rows or more.
  Index oversampling = 4;

  Seed seed = 0;

  /// Rows that are among the n already. They come first in `indices`.
  IndexVector keep{};

  /// The columns whose values are codes with no order. For "auto", with no kernel or scores.
  IndexVector categories{};
};

/// The run that `thin` finishes, to take step by step. It keeps no reference to `draws`.
Run start_thinning(const MatrixView& draws, Index n, const ThinOptions& options = {});

/// The same with `scores` in place of `options.scores`, which saves copying them.
Run start_thinning(const MatrixView& draws, const MatrixView& scores, Index n,
                   const ThinOptions& options = {});

/// Equally weighted rows. `indices` come in the order of choice from "herding" and "stein", so that
/// any first few are good too, and otherwise ascending after those that were kept.
inline Result thin(const MatrixView& draws, Index n, const ThinOptions& options = {},
                   const Callback& callback = {}) {
  return start_thinning(draws, n, options).finish(callback);
}

}  // namespace radonflow
