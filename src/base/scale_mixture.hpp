// Every kernel here is a mixture of Gaussian kernels of all widths (Schoenberg, 1938). That gives
// Matérn kernels of any order, and carries the Gaussian kernel's closed forms over to the rest.
#pragma once

#include <vector>

#include "radonflow/kernel.hpp"

namespace radonflow {

/// With u = r²/b², the kernel is Σ_l weights[l] exp(−rates[l] u/2) to about 1e-15. Rates ascend.
/// For the distance kernel each exponential has 1 taken from it.
struct ScaleMixture {
  std::vector<double> rates, weights;
};

ScaleMixture scale_mixture(const Kernel& kernel);

}  // namespace radonflow
