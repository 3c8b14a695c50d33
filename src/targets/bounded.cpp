#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "radonflow/target.hpp"

namespace radonflow {
namespace {

/// x(y) for one coordinate, with x′, log |x′| and the derivative of log |x′|.
struct Mapped {
  double value, slope, log_slope, log_slope_gradient;
};

Mapped map_to_interval(double y, double lower, double upper) {
  const bool has_lower = std::isfinite(lower);
  const bool has_upper = std::isfinite(upper);
  if (!has_lower && !has_upper) return {y, 1, 0, 0};

  Mapped x{};
  if (has_lower && has_upper) {
    const double width = upper - lower;
    const double decay = std::exp(-std::abs(y));
    const double near = decay / (1 + decay);  // share of the width to the nearer bound
    x = {y < 0 ? lower + width * near : upper - width * near, width * near * (1 - near),
         std::log(width) - std::abs(y) - 2 * std::log1p(decay), std::copysign(1 - 2 * near, -y)};
  } else {
    const double offset = has_lower ? std::exp(y) : -std::exp(y);
    x = {(has_lower ? lower : upper) + offset, offset, y, 1};
  }
  // Rounding must not hand the user's function a bound itself, or infinity.
  x.value = std::clamp(x.value, std::nextafter(lower, upper), std::nextafter(upper, lower));
  return x;
}

}  // namespace

BoundedTarget::BoundedTarget(std::shared_ptr<const Target> inner, Vector lower, Vector upper)
    : Target(inner->dim()),
      inner_(std::move(inner)),
      lower_(std::move(lower)),
      upper_(std::move(upper)) {
  require(lower_.size() == dim() && upper_.size() == dim(), "bounds must have ", dim(),
          " entries each, not ", lower_.size(), " and ", upper_.size());
  for (Index j = 0; j < dim(); ++j) {
    require(lower_[j] < upper_[j], "bounds must have lower < upper, but coordinate ", j, " has ",
            lower_[j], " and ", upper_[j]);
  }
}

void BoundedTarget::evaluate(const MatrixView& points, VectorSpan log_density,
                             MatrixSpan scores) const {
  inner_->evaluate(to_box(points), log_density, scores);
  for (Index i = 0; i < points.rows(); ++i) {
    for (Index j = 0; j < dim(); ++j) {
      const Mapped x = map_to_interval(points(i, j), lower_[j], upper_[j]);
      log_density[i] += x.log_slope;
      scores(i, j) = scores(i, j) * x.slope + x.log_slope_gradient;
    }
  }
}

void BoundedTarget::evaluate_density(const MatrixView& points, VectorSpan log_density) const {
  inner_->evaluate_density(to_box(points), log_density);
  for (Index i = 0; i < points.rows(); ++i) {
    for (Index j = 0; j < dim(); ++j)
      log_density[i] += map_to_interval(points(i, j), lower_[j], upper_[j]).log_slope;
  }
}

Matrix BoundedTarget::constrain(const MatrixView& points) const {
  return inner_->constrain(to_box(points));
}

Matrix BoundedTarget::to_box(const MatrixView& points) const {
  return Matrix::NullaryExpr(points.rows(), points.cols(), [&](Index i, Index j) {
    return map_to_interval(points(i, j), lower_[j], upper_[j]).value;
  });
}

Matrix BoundedTarget::unconstrain(const MatrixView& values) const {
  return Matrix::NullaryExpr(values.rows(), values.cols(), [&](Index i, Index j) {
    const double x = values(i, j);
    require(lower_[j] < x && x < upper_[j], "row ", i, ", column ", j, " is ", x,
            ", which is not inside its bounds");
    const bool has_lower = std::isfinite(lower_[j]);
    if (!std::isfinite(upper_[j])) return has_lower ? std::log(x - lower_[j]) : x;
    return has_lower ? std::log((x - lower_[j]) / (upper_[j] - x)) : std::log(upper_[j] - x);
  });
}

}  // namespace radonflow
