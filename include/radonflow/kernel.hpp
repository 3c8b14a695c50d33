// Radial kernels, as functions of the distance r and the bandwidth b.
#pragma once

#include <optional>

namespace radonflow {

struct Kernel {
  enum class Family { gaussian, laplace };

  Family family = Family::gaussian;
  /// Without one, each method picks it by a rule that follows the data's scale.
  std::optional<double> bandwidth;
};

/// exp(−r²/2b²)
struct GaussianKernel : Kernel {
  explicit GaussianKernel(std::optional<double> bandwidth = {});
};

/// exp(−r/b)
struct LaplaceKernel : Kernel {
  explicit LaplaceKernel(std::optional<double> bandwidth = {});
};

}  // namespace radonflow
