#pragma once

#include "radonflow/arrays.hpp"

namespace radonflow {

/// Σ a_i b_i with an error that does not grow with the length (Knuth's two-sum). A squared distance
/// between like distributions is a small difference of such sums.
inline double accurate_dot(const VectorView& a, const VectorView& b) {
  double sum = 0, lost = 0;
  for (Index i = 0; i < a.size(); ++i) {
    const double term = a[i] * b[i];
    const double next = sum + term;
    const double added = next - sum;
    lost += (sum - (next - added)) + (term - added);
    sum = next;
  }
  return sum + lost;
}

}  // namespace radonflow
