// The law of one coordinate, from its scores alone. The mean score at each value is the slope of
// the marginal log density, however the values were chosen, so it also tells of a tail that the
// draws have barely reached.
#pragma once

#include "radonflow/arrays.hpp"

namespace radonflow {

/// The mean value and score in bins that are finest in the tails.
struct ScoreCurve {
  Vector values, scores;
  double noise = 0;  ///< the mean variance of those scores

  ScoreCurve(const VectorView& all_values, const VectorView& all_scores);
};

struct NormalScores {
  Vector values, z;  ///< Φ(z) is the mass below each value
};

/// At the curve's values and one further out on each side, but only where |z| is under about 4.
/// Beyond the curve, the score steepens as it did, or else stays as it is.
NormalScores normal_scores(const ScoreCurve& curve);

}  // namespace radonflow
