#include "maps/tails.hpp"

#include <cmath>

#include "backend/inner_loops.hpp"
#include "maps/least_squares.hpp"
#include "maps/marginal_law.hpp"

namespace radonflow {
namespace {

constexpr Index parameter_count = 6;
// A tail that is too heavy costs a few steps, and one that is too light hides mass. So no tail may
// grow more slowly than this power of z.
constexpr double least_power = 0.4;
constexpr double chance_gain = 1.5;  // over the noise
// The bins dwell on the tails, so a gain there counts for less than one over the draws.
constexpr double tail_price = 3, tolerance_share = 5e-5;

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

/// Misses count for less in the tails, where fewer chains meet them. All are scaled down, since the
/// least squares would take large ones for outliers, and a law has none.
Vector weighed_misses(const Vector& found, const Vector& z) {
  return (found - z).array() / (4 + 1.2 * z.array().square());
}

/// How far the shape's z at each value is from the law's.
class TailMisfit final : public LeastSquares {
 public:
  explicit TailMisfit(NormalScores law) : law_(std::move(law)) {}

 private:
  void evaluate(const Vector& parameters, Vector& errors) const {
    errors = law_.values;
    backend::tail_from_target(shape_of(parameters), 0,
                              {errors.data(), nullptr, nullptr, 0, errors.size()});
    errors = weighed_misses(errors, law_.z);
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

  NormalScores law_;
  Vector residuals_, nudged_;
};

}  // namespace

std::optional<backend::TailShape> fit_tails(const VectorView& values, const VectorView& scores,
                                            double least_gain) {
  if (!(robust_cost(values + scores) > least_gain)) return {};
  const ScoreCurve curve(values, scores);
  const double price = tail_price * least_gain + chance_gain * curve.noise;
  if (!(robust_cost(curve.values + curve.scores) > price)) return {};
  NormalScores law = normal_scores(curve);
  const Index count = law.z.size();
  if (count < parameter_count) return {};

  // It starts from the line through the law's middle.
  Index low = 0, high = 0;
  (law.z.array() + 0.7).abs().minCoeff(&low);
  (law.z.array() - 0.7).abs().minCoeff(&high);
  const double slope = (law.values[high] - law.values[low]) / (law.z[high] - law.z[low]);
  Vector parameters{{law.values[low] - slope * law.z[low], std::log(slope), 0, 0, 0, 0}};
  const double before = robust_cost(weighed_misses(law.values, law.z));
  const double after =
      TailMisfit(std::move(law)).minimise(parameters, 40, tolerance_share * least_gain);
  if (!(after < before / 2)) return {};

  // Bins are far too coarse for a heavy tail, but not once the first shape has taken it out.
  const backend::TailShape first = shape_of(parameters);
  Vector z = values, z_scores = scores;
  backend::tail_from_target(first, 0, {z.data(), z_scores.data(), nullptr, 0, z.size()});
  law = normal_scores(ScoreCurve(z, z_scores));
  backend::tail_to_target(first, 0, {law.values.data(), nullptr, nullptr, 0, law.values.size()});
  if (law.z.size() >= parameter_count)
    TailMisfit(std::move(law)).minimise(parameters, 20, tolerance_share * least_gain);
  return shape_of(parameters);
}

}  // namespace radonflow
