#include "radonflow/kernel.hpp"

#include "base/require.hpp"

namespace radonflow {
namespace {

std::optional<double> checked(std::optional<double> bandwidth) {
  if (!bandwidth) return bandwidth;
  require_positive("bandwidth", *bandwidth);
  require(*bandwidth > 1e-150 && *bandwidth < 1e150, "bandwidth is ", *bandwidth,
          ", too far from 1 to be squared: rescale the points");
  return bandwidth;
}

}  // namespace

Kernel Kernel::or_bandwidth(double fallback) const {
  return bandwidth ? *this : Kernel{family, checked(fallback), order};
}

bool Kernel::is_smooth() const {
  return family == Family::gaussian || family == Family::imq ||
         (family == Family::matern && order > 1);
}

GaussianKernel::GaussianKernel(std::optional<double> bandwidth)
    : Kernel{Family::gaussian, checked(bandwidth)} {}

LaplaceKernel::LaplaceKernel(std::optional<double> bandwidth)
    : Kernel{Family::laplace, checked(bandwidth)} {}

IMQKernel::IMQKernel(std::optional<double> bandwidth, double beta)
    : Kernel{Family::imq, checked(bandwidth), beta} {
  require_positive("beta", beta);
}

MaternKernel::MaternKernel(std::optional<double> bandwidth, double nu)
    : Kernel{Family::matern, checked(bandwidth), nu} {
  require(nu > 0, "nu must be positive, not ", nu);
}

}  // namespace radonflow
