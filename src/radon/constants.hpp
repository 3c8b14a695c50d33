#pragma once

#include <cmath>
#include <numbers>

namespace radonflow::radon {

/// The log of C_d = |S^(d−1)| / (2 (2π)^(d−1)), which polar coordinates bring into both the
/// inversion formula and Sharafutdinov's isometry.
inline double log_inversion_constant(double dim) {
  using std::numbers::pi;
  return dim / 2 * std::log(pi) - std::lgamma(dim / 2) - (dim - 1) * std::log(2 * pi);
}

}  // namespace radonflow::radon
