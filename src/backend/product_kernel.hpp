// The inner loop of a kernel Π_j (1 + φ(x_j)·φ(y_j)), for quantize/smooth_errors.hpp.
#pragma once

#include <cstddef>

namespace radonflow::backend {

constexpr std::ptrdiff_t kernel_features = 6, points_in_a_panel = 8;

struct ProductKernelLoops {
  /// Returns the kernel's sum between one point and `count` panels of others, and writes its
  /// derivative in each of the point's coordinates. `features` and their `slopes` have one
  /// coordinate after another, and a panel has the same with each number for 8 points side by side.
  /// The kernel with each point is multiplied by that point's entry of `weights`. `scratch` has
  /// room for 24 numbers a coordinate.
  double (*sum)(const double* features, const double* slopes, std::ptrdiff_t dim,
                const double* panels, const double* weights, std::ptrdiff_t count, double* gradient,
                double* scratch);
};

}  // namespace radonflow::backend
