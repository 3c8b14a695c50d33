#include "base/scale_mixture.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

namespace radonflow {
namespace {

// The trapezoid rule in log(rate) converges geometrically. These put its error near rounding.
constexpr double step = 0.25;
constexpr double negligible_log = -38;
constexpr double widest_log = 300;

/// The law of scale · (T/shape)^sign, where T is Gamma(shape, 1). With `for_slopes` it goes on
/// until the weights times the rates are negligible too.
ScaleMixture gamma_mixture(double shape, double scale, int sign, bool for_slopes) {
  const double spacing = step / std::sqrt(1 + shape / 4);
  const auto log_weight = [&](double s) { return shape * (sign * s - std::expm1(sign * s)); };
  const auto matters = [&](double s) {
    const double gain = for_slopes ? std::max(s, 0.0) : 0;
    return std::abs(s) < widest_log && log_weight(s) + gain > negligible_log;
  };
  int node = 0;
  while (matters((node - 1) * spacing)) --node;
  ScaleMixture mixture;
  for (; matters(node * spacing); ++node) {
    mixture.rates.push_back(scale * std::exp(node * spacing));
    mixture.weights.push_back(std::exp(log_weight(node * spacing)));
  }
  // Where the range was cut short, the last node stands for the geometric tail beyond it.
  (sign > 0 ? mixture.weights.front() : mixture.weights.back()) /= -std::expm1(-shape * spacing);
  const double total = std::accumulate(mixture.weights.begin(), mixture.weights.end(), 0.0);
  for (double& weight : mixture.weights) weight /= total;
  return mixture;
}

/// −r = ∫ (exp(−λr²/2) − 1) λ^(−3/2) dλ / √(2π), for r within some powers of ten of 1.
ScaleMixture distance_mixture() {
  const int nodes = static_cast<int>(-2 * negligible_log / step);
  ScaleMixture mixture;
  for (int node = -nodes; node <= nodes; ++node) {
    mixture.rates.push_back(std::exp(node * step));
    mixture.weights.push_back(step / std::sqrt(2 * std::numbers::pi * mixture.rates.back()));
  }
  return mixture;
}

}  // namespace

ScaleMixture scale_mixture(const Kernel& kernel) {
  using Family = Kernel::Family;
  if (kernel.family == Family::distance) return distance_mixture();
  if (kernel.family == Family::gaussian || std::isinf(kernel.order)) return {{1}, {1}};
  if (kernel.family == Family::imq) return gamma_mixture(kernel.order, 2 * kernel.order, 1, false);
  const double nu = kernel.family == Family::laplace ? 0.5 : kernel.order;
  return gamma_mixture(nu, 1, -1, kernel.is_smooth());
}

}  // namespace radonflow
