#pragma once

#include <cstddef>

namespace radonflow::backend {

/// Points side by side, with a row for each coordinate. `scores` and `log_density` may be null.
struct PointColumns {
  double *points, *scores, *log_density;
  std::ptrdiff_t stride, count;
};

/// One coordinate of a triangular map, x = m + exp(l) y, where m and l depend on other coordinates
/// through affine forms. Each form has one of these roles, with σ the logistic function:
enum class Role {
  gate,            ///< r_g = form
  log_scale,       ///< l += form
  softplus,        ///< l += form · log(1 + exp r_g)
  mean,            ///< m += form
  scaled_mean,     ///< m += form · exp(l)
  gated_mean,      ///< m += form · σ(r_g)
  bump_mean,       ///< m += form · √(σ(r_g) σ(−r_g))
  mean_by_parent,  ///< m += form · x_k
};

struct Form {
  Role role;
  std::ptrdiff_t argument;  ///< g or k
  /// Its place among the inputs and coefficients. The first term is the constant, and has no input.
  std::ptrdiff_t first, count;
};

struct ConditionalView {
  static constexpr std::ptrdiff_t most_gates = 3, most_forms = 32;

  std::ptrdiff_t coordinate;
  const Form* forms;  ///< in the order of their roles
  std::ptrdiff_t form_count;
  const std::ptrdiff_t* inputs;
  const double* coefficients;
};

/// y = shift + scale · sinh(skew + α h + β √(1 + h²)), with h = asinh(rate · z). The tails grow as
/// z to the powers right = α + β and left = α − β.
struct TailShape {
  double shift = 0, scale = 1, skew = 0, rate = 1, left = 1, right = 1;
};

/// The first four each change one coordinate in place, with the scores and the log density.
struct MapLoops {
  void (*conditional_to_target)(const ConditionalView&, PointColumns);
  void (*conditional_from_target)(const ConditionalView&, PointColumns);
  void (*tail_to_target)(const TailShape&, std::ptrdiff_t coordinate, PointColumns);
  void (*tail_from_target)(const TailShape&, std::ptrdiff_t coordinate, PointColumns);

  /// One form of so many terms, at `count` points whose coordinates lie `stride` apart.
  void (*form_values)(const std::ptrdiff_t* inputs, const double* coefficients,
                      std::ptrdiff_t terms, const double* points, std::ptrdiff_t stride,
                      std::ptrdiff_t count, double* values);
};

}  // namespace radonflow::backend
