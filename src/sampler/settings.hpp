// What a run aims at and may spend. All of it follows from the user's options.
#pragma once

#include <algorithm>

#include "backend/threads.hpp"
#include "estimates/reference.hpp"
#include "radonflow/sample.hpp"

namespace radonflow {

/// What a region's draws are to be worth, in independent ones.
struct Goal {
  double worst;   ///< for the distribution function of the quantity that mixes most slowly
  double least;   ///< on average over the quantities. Control variates cannot stand in for it
  double sharp;   ///< on average, with control variates
  double plenty;  ///< on average: enough however little the control variates help
  Index rows;     ///< the fewest that leave a choice

  void persist(Archive& archive) {
    archive("worst", worst);
    archive("least", least);
    archive("sharp", sharp);
    archive("plenty", plenty);
    archive("rows", rows);
  }
};

struct Settings {
  // The shares of the gradients by which each stage must have ended.
  static constexpr double settled_by = 0.45, searched_by = 0.6;

  static constexpr Index constant_rows = 16;  ///< at which the target gives its dropped constant

  /// What the run leaves for evaluations that it does not count: two that test a checkpoint against
  /// the target and two that write one, and four at each of those rows.
  static Index spare_gradients(const SampleOptions& options) {
    return 4 + (options.evidence ? 4 * constant_rows : 0);
  }

  Index n_particles;
  Index chains;  ///< the fewest from which errors can be judged, or enough to fill a batch
  Index most_gradients;
  bool wants_evidence;

  explicit Settings(const SampleOptions& options)
      : n_particles(options.n_particles.value_or(0)),
        chains(group_count * backend::block_count(options.batch.value_or(1), group_count)),
        // About what NUTS spends at its greatest depth, with four chains of 2000 iterations.
        most_gradients(
            options.max_gradients.value_or(std::max<Index>(8'000'000, 4000 * n_particles)) -
            spare_gradients(options)),
        wants_evidence(options.evidence) {}

  /// For a region with this share of the mass. The draws must be worth several times the
  /// particles, to judge or to replace them, and a few hundred to show that the chains mix.
  [[nodiscard]] Goal goal(double share = 1) const {
    const double n = std::max(share * n_particles, 256.0);
    return {1.8 * n, 2.2 * n, 6 * n, 4 * n, static_cast<Index>(3 * n)};
  }
};

}  // namespace radonflow
