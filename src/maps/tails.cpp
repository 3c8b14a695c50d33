#include "maps/tails.hpp"

#include <cmath>

#include "backend/map_steps.hpp"
#include "maps/least_squares.hpp"

namespace radonflow {
namespace {

constexpr Index parameter_count = 6;
// A tail that is too heavy costs a few steps, and one that is too light hides mass. So no tail may
// grow more slowly than this power of z.
constexpr double least_power = 0.4;
constexpr double chance_gain = 16;  // over the number of draws, as a share of the cost

/// Zero parameters give the identity. The first two are the value and the log slope at z = 0.
backend::TailShape shape_of(const Vector& parameters) {
  const auto power = [](double free) { return least_power + (1 - least_power) * std::exp(free); };
  const double rate = std::exp(parameters[2]), angle = parameters[3];
  const double left = power(parameters[4] - parameters[2]);
  const double right = power(parameters[5] - parameters[2]);
  const double scale = 2 * std::exp(parameters[1]) / (rate * (left + right) * std::cosh(angle));
  return {parameters[0] - scale * std::sinh(angle),
          scale,
          angle - (right - left) / 2,
          rate,
          left,
          right};
}

class TailMisfit final : public LeastSquares {
 public:
  TailMisfit(const VectorView& values, const VectorView& scores)
      : values_(values), scores_(scores) {}

 private:
  void evaluate(const Vector& parameters, Vector& errors) {
    z_ = values_;
    errors = scores_;
    backend::map_loops().tail_from_target(shape_of(parameters), 0,
                                          {z_.data(), errors.data(), nullptr, 0, z_.size()});
    errors += z_;
  }

  const Vector& residuals(const Vector& parameters) override {
    evaluate(parameters, residuals_);
    return residuals_;
  }

  void jacobian(const Vector& parameters, const Vector& weights, MatrixSpan rows) override {
    constexpr double nudge = 1e-6;
    for (Index k = 0; k < parameter_count; ++k) {
      evaluate(parameters + nudge * Vector::Unit(parameter_count, k), nudged_);
      rows.row(k) = (nudged_ - residuals_).cwiseProduct(weights) * (1 / nudge);
    }
  }

  const VectorView &values_, &scores_;
  Vector z_, residuals_, nudged_;
};

/// What the residual would lose to the second and third Hermite polynomials.
double promised_gain(const VectorView& values, const VectorView& errors) {
  const Eigen::ArrayXd z = values.array().min(4.0).max(-4.0);
  const Eigen::ArrayXd skew = z.square() - 1, tails = z * (skew - 2);
  const auto gain = [&](const Eigen::ArrayXd& column) {
    return std::pow((column * errors.array()).mean(), 2) / column.square().mean();
  };
  return gain(skew) + gain(tails);
}

}  // namespace

std::optional<backend::TailShape> fit_tails(const VectorView& values, const VectorView& scores,
                                            double least_gain) {
  const Vector errors = values + scores;
  const double before = robust_cost(errors);
  const double price = least_gain + before * chance_gain / values.size();
  if (!(before > price && promised_gain(values, errors) > price / 2)) return {};
  Vector parameters = Vector::Zero(parameter_count);
  const double after = TailMisfit(values, scores).minimise(parameters, 20, least_gain / 4);
  if (getenv("RF_ROWS")) {
    auto s = shape_of(parameters);
    fprintf(stderr, "\n  tail %.3f -> %.3f rate %.2f left %.2f right %.2f skew %.2f", before, after,
            s.rate, s.left, s.right, s.skew);
  }
  if (!(after < before - price)) return {};
  return shape_of(parameters);
}

}  // namespace radonflow
