#include "backend/product_kernel.hpp"

#include "backend/dispatch.hpp"
#include "backend/simd/lanes.hpp"

namespace radonflow::backend {
namespace {

double kernel_sum(const double* features, const double* slopes, Index dim, const double* panels,
                  const double* weights, Index count, double* gradient, double* scratch) {
  double *factors = scratch, *partials = factors + dim * lanes, *sums = partials + dim * lanes;
  for (Index j = 0; j < dim; ++j) store(sums + j * lanes, Lanes{});
  Lanes total = {};
  for (Index first = 0; first < count * points_in_a_panel; first += lanes) {
    const Index lane = first % points_in_a_panel;
    const double* other = panels + (first - lane) * dim * kernel_features + lane;
    // A factor's derivative takes the product of those before it, and then of those after it.
    Lanes product = load(weights + first);
    for (Index j = 0; j < dim; ++j) {
      Lanes factor = broadcast(1), slope = {};
      for (Index k = j * kernel_features; k < (j + 1) * kernel_features; ++k) {
        const Lanes theirs = load(other + k * points_in_a_panel);
        factor += features[k] * theirs;
        slope += slopes[k] * theirs;
      }
      store(factors + j * lanes, factor);
      store(partials + j * lanes, product * slope);
      product *= factor;
    }
    total += product;
    product = broadcast(1);
    for (Index at = (dim - 1) * lanes; at >= 0; at -= lanes) {
      store(sums + at, load(sums + at) + product * load(partials + at));
      product *= load(factors + at);
    }
  }
  for (Index j = 0; j < dim; ++j) gradient[j] = sum(load(sums + j * lanes));
  return sum(total);
}

}  // namespace

RADONFLOW_PROVIDE(ProductKernelLoops, kernel_sum)

}  // namespace radonflow::backend
