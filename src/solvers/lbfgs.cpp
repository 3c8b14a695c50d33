#include "solvers/lbfgs.hpp"

#include <array>
#include <cmath>
#include <optional>

#include "backend/rows.hpp"

namespace radonflow {
namespace {

constexpr size_t memory = 12;
constexpr int most_trials = 24;
constexpr double least_decrease = 1e-4;  // of what the slope promises
constexpr double most_slope_left = 0.9;

double inner(const Matrix& a, const Matrix& b) {
  if (a.cols() < 16) return a.cwiseProduct(b).sum();
  Vector dots(a.rows());
  backend::row_dots(a, b, dots);
  return dots.sum();
}

}  // namespace

Lbfgs::Lbfgs(Objective objective, Matrix start, double first_move)
    : objective_(std::move(objective)),
      first_move_(first_move),
      here_(evaluate(std::move(start))) {}

Lbfgs::Point Lbfgs::evaluate(Matrix x) const {
  Matrix gradient(x.rows(), x.cols());
  const double value = objective_(x, gradient);
  return {std::move(x), std::move(gradient), value};
}

bool Lbfgs::step() {
  if (search_along(descent_direction())) return true;
  if (secants_.empty()) return false;
  secants_.clear();  // they may describe a region that has been left
  return search_along(descent_direction());
}

// The two-loop recursion.
Matrix Lbfgs::descent_direction() const {
  Matrix direction = -here_.gradient;
  if (secants_.empty()) return direction / direction.cwiseAbs().maxCoeff() * first_move_;
  std::array<double, memory> shares{};
  for (size_t k = 0; k < secants_.size(); ++k) {
    shares[k] = inner(secants_[k].step, direction) / secants_[k].curvature;
    backend::advance(direction, -shares[k], secants_[k].change, direction);
  }
  direction *= secants_.front().curvature / secants_.front().change.squaredNorm();
  for (size_t k = secants_.size(); k-- > 0;) {
    const auto& [step, change, curvature] = secants_[k];
    backend::advance(direction, shares[k] - inner(change, direction) / curvature, step, direction);
  }
  return direction;
}

bool Lbfgs::search_along(const Matrix& direction) {
  const double slope = inner(here_.gradient, direction);
  std::optional<Point> found;
  double too_short = 0, too_long = INFINITY, length = 1;
  // The second test fails for NaN, for an ascent, and for a decrease that rounding would hide.
  for (int trial = 0; trial < most_trials && here_.value + length * slope < here_.value; ++trial) {
    Point point = evaluate(here_.x + length * direction);
    const double new_slope = inner(point.gradient, direction);
    if (point.value < here_.value + least_decrease * length * slope && std::isfinite(new_slope)) {
      found = std::move(point);
      if (new_slope >= most_slope_left * slope) break;
      too_short = length;
    } else {
      too_long = length;
    }
    length = std::isinf(too_long) ? 3 * length : too_short + (too_long - too_short) / 3;
  }
  if (!found) return false;

  Secant secant{found->x - here_.x, found->gradient - here_.gradient, 0};
  secant.curvature = inner(secant.step, secant.change);
  if (secant.curvature > 0) secants_.push_front(std::move(secant));
  if (secants_.size() > memory) secants_.pop_back();
  here_ = std::move(*found);
  return true;
}

void Lbfgs::Secant::persist(Archive& archive) {
  archive("step", step);
  archive("change", change);
  archive("curvature", curvature);
}

void Lbfgs::persist(Archive& archive) {
  archive("first_move", first_move_);
  archive("x", here_.x);
  archive("gradient", here_.gradient);
  archive("value", here_.value);
  std::vector<Secant> secants(secants_.begin(), secants_.end());
  archive("secants", secants);
  if (archive.restoring()) secants_.assign(secants.begin(), secants.end());
}

}  // namespace radonflow
