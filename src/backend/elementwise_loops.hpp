#pragma once

#include <cstddef>
#include <cstdint>

namespace radonflow::backend {

/// Loops over plain arrays. Those with one array work in place.
struct ElementwiseLoops {
  using Index = std::ptrdiff_t;

  void (*exp)(double* values, Index count);
  void (*expm1)(double* values, Index count);
  void (*log1p)(double* values, Index count);

  /// Returns Σ log σ(m) for the logistic function σ, and replaces each m by the derivative σ(−m).
  double (*log_sigmoids)(double* margins, Index count);

  void (*ramp_variates)(const double* positions, const double* slopes, Index count, double start,
                        double width, double* variates);

  /// Standard normals come in groups of this many, which use up as many steps of the counter.
  static constexpr Index normal_group = 16;
  void (*normals)(std::uint64_t counter, double* values, Index count);
};

}  // namespace radonflow::backend
