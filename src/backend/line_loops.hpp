#pragma once

#include <cstddef>

namespace radonflow::backend {

struct LineLoops {
  /// sums[i] += (1 − fraction) · values[i] + fraction · values[i + 1]
  void (*add_shifted)(double* sums, const double* values, std::ptrdiff_t count, double fraction);
};

}  // namespace radonflow::backend
