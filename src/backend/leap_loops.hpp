#pragma once

#include <cstddef>

namespace radonflow::backend {

/// The two halves of a leap for one point z with score s and momentum p. A kick adds size · (s + z)
/// to p.
struct LeapLoops {
  using Index = std::ptrdiff_t;

  /// Kicks, and then turns (z, p) by the angle with this cosine and sine.
  void (*kick_and_turn)(double* z, const double* s, double* p, Index dim, double size,
                        double cosine, double sine);

  /// Returns |p|².
  double (*kick)(const double* z, const double* s, double* p, Index dim, double size);
};

}  // namespace radonflow::backend
