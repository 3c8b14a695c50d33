#include "transport/problem.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "backend/inner_loops.hpp"
#include "core/checks.hpp"

namespace radonflow::transport {
namespace {

constexpr Mass whole = Mass{1} << 61;

std::vector<Mass> whole_numbers(const Vector& weights) {
  std::vector<Mass> masses(weights.size());
  for (Index i = 0; i < weights.size(); ++i) {
    masses[i] = std::max(Mass{2}, static_cast<Mass>(weights[i] * whole));
  }
  // Spread what is missing from the total in proportion.
  const Mass total = std::reduce(masses.begin(), masses.end());
  const double missing = static_cast<double>(whole - total) / static_cast<double>(total);
  const double half = std::copysign(0.5, missing);
  Mass passed = 0, added = 0;
  for (Mass& mass : masses) {
    passed += mass;
    const auto due = static_cast<Mass>(static_cast<double>(passed) * missing + half);
    mass += due - std::exchange(added, due);
  }
  return masses;
}

}  // namespace

Masses::Masses(const Vector& x_weights, Index x_count, const Vector& y_weights, Index y_count)
    : x{x_count}, y{y_count}, total(std::lcm(x_count, y_count)) {
  x.each = total / x_count;
  y.each = total / y_count;
  if (x_weights.size() == 0 && y_weights.size() == 0) return;
  const Vector a = normalised_weights("x_weights", x_weights, x_count);
  const Vector b = normalised_weights("y_weights", y_weights, y_count);
  if ((a.array() == a[0]).all() && (b.array() == b[0]).all()) return;
  total = whole;
  rounding = static_cast<Mass>(1e-15 * whole);
  x.unequal = whole_numbers(a);
  y.unequal = whole_numbers(b);
}

void require_order(double p) { require(p >= 1, "p must be at least 1, not ", p); }

void require_same_dim(Index x_dim, Index y_dim) {
  require(x_dim == y_dim, "x has dimension ", x_dim, ", but y has dimension ", y_dim);
}

double power_mean(const VectorView& gaps, const double* shares, double p) {
  const auto mean_power = [&](double scale) {
    const double sum = backend::power_sum(gaps.data(), shares, gaps.size(), scale, p);
    return shares != nullptr ? sum : sum / static_cast<double>(gaps.size());
  };
  if (p < 100) {
    const double mean = mean_power(1);
    if (is_in_range(mean)) return p == 2 ? std::sqrt(mean) : std::pow(mean, 1 / p);
  }
  const double largest = gaps.cwiseAbs().maxCoeff();
  if (!std::isnormal(largest) || p > 1e12) return largest;
  return largest * std::pow(mean_power(1 / largest), 1 / p);
}

}  // namespace radonflow::transport
