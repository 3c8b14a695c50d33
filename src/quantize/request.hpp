// What is asked of a compression, and the rows that are settled before it starts.
#pragma once

#include "radonflow/arrays.hpp"
#include "radonflow/random.hpp"

namespace radonflow::compression {

struct Request {
  Vector weights;  ///< one for each draw. They sum to 1
  Index n;

  /// Rows that are among the n whatever else is, each as often as it is listed and no more.
  IndexVector fixed{};
  Index kept = fixed.size();  ///< how many of them, at the front, the user gave

  Seed seed = 0;

  [[nodiscard]] Index free() const { return n - fixed.size(); }

  /// The weights, with zero for the fixed rows.
  [[nodiscard]] Vector open_weights() const;
};

/// Refuses an n above the number of rows, if those of positive weight weigh the same. Unequal
/// weights say how often to repeat rows.
void require_enough_rows(Index n, const Vector& weights);

/// A choice among distinct rows can give none more than 1/n, and rounds a share near that the same
/// way for every seed. So if the weights are uneven, a lottery settles how often each row appears
/// that is due `least_due` times or more. These rows become fixed, and weigh what they won.
void settle_heavy_rows(const MatrixView& draws, double least_due, Request& request);

}  // namespace radonflow::compression
