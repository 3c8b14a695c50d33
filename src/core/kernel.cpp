#include "radonflow/kernel.hpp"

#include "core/checks.hpp"

namespace radonflow {
namespace {

std::optional<double> checked(std::optional<double> bandwidth) {
  if (bandwidth) require_positive("bandwidth", *bandwidth);
  return bandwidth;
}

}  // namespace

GaussianKernel::GaussianKernel(std::optional<double> bandwidth)
    : Kernel{Family::gaussian, checked(bandwidth)} {}

LaplaceKernel::LaplaceKernel(std::optional<double> bandwidth)
    : Kernel{Family::laplace, checked(bandwidth)} {}

}  // namespace radonflow
