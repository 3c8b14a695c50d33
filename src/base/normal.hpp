// The standard normal law.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>

namespace radonflow {

inline double normal_density(double z) {
  return std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

inline double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// The inverse of `normal_cdf`, to rounding error. It is infinite at 0 and 1.
inline double normal_quantile(double level) {
  if (level > 0.5) return -normal_quantile(1 - level);
  if (level < std::numeric_limits<double>::min()) return -std::numeric_limits<double>::infinity();
  // Abramowitz and Stegun 26.2.22 is within 0.003, and each of Halley's steps cubes the error.
  const double t = std::sqrt(-2 * std::log(level));
  double z = (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t)) - t;
  for (int step = 0; step < 2; ++step) {
    const double newton = (normal_cdf(z) - level) / normal_density(z);
    z -= newton / (1 + z * newton / 2);
  }
  return z;
}

}  // namespace radonflow
