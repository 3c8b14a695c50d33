// Straightens a funnel. In a hierarchical model one coordinate, a log scale, sets the width of
// others, and no affine map suits both the neck and the mouth. With t the driver's offset from its
// centre, each driven coordinate becomes
//
//     x_j = pivot_j + exp(rate_j · t) (y_j − pivot_j),
//
// which is the non-centred form, or the centred one, or anything between, learnt from draws.
#pragma once

#include <vector>

#include "radonflow/archive.hpp"
#include "radonflow/solver.hpp"

namespace radonflow {

struct Rescaling {
  Index driver = 0;
  double centre = 0;
  IndexVector driven{};
  Vector rates{}, pivots{};

  /// Each maps rows in place. `scores` and `log_density` may be empty.
  void to_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const;
  void from_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const;

  void persist(Archive& archive);
};

/// The rescalings that bring `draws` nearer to a Gaussian, in the order that leads away from the
/// target's coordinates. It applies them to `draws`.
std::vector<Rescaling> fit_rescalings(Particles& draws);

}  // namespace radonflow
