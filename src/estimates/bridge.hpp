// A target's integral, by Meng and Wong's (1996) optimal bridge between its draws and those of a
// normalised q that was not fitted to them. With r = p / q, and s₁ and s₂ the shares of the two
// kinds,
//
//   Z = mean_q[r / (s₁ r + s₂ Z)] / mean_p[1 / (s₁ r + s₂ Z)].
#pragma once

#include <cmath>

#include "core/statistics.hpp"

namespace radonflow {

struct BridgeTerms {
  double log_value;
  Vector of_target, of_model;  ///< those of the two means, scaled to lie between 0 and 1

  /// From log r at each kind of draw, and log s₁/s₂.
  BridgeTerms(const Vector& at_target, const Vector& at_model, double log_odds)
      : log_value(quantile(at_target, 0.5)) {
    for (int iteration = 0; iteration < 200; ++iteration) {
      of_target = (1 + (at_target.array() - log_value + log_odds).exp()).inverse();
      of_model = (1 + (log_value - log_odds - at_model.array()).exp()).inverse();
      const double change = std::log((of_model.mean() + 1e-300) / of_target.mean()) - log_odds;
      log_value += change;
      if (!(std::abs(change) > 1e-10)) break;
    }
  }
};

/// Of the mean of independent terms, over its square.
inline double relative_variance(const Vector& terms) {
  return variance(terms) / ((terms.size() - 1) * terms.mean() * terms.mean());
}

}  // namespace radonflow
