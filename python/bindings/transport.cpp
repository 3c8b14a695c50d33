#include "radonflow/transport.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "bindings.hpp"
#include "radonflow/uniformity.hpp"

namespace radonflow::python {
namespace {

/// Binds the distances from points to `Other`, which is points or a target.
template <class Other>
void bind_distances_to(nb::module_& module) {
  using X = const MatrixView&;
  module.def(
      "sliced_wasserstein",
      [](X x, const Other& y, const SlicedOptions& options) {
        return sliced_wasserstein(x, y, options);
      },
      native_work{});
  module.def(
      "sliced_wasserstein_estimate",
      [](X x, const Other& y, const SlicedOptions& options) {
        const Estimate estimate = sliced_wasserstein_estimate(x, y, options);
        return std::pair(estimate.value, estimate.standard_error);
      },
      native_work{});
  module.def(
      "wasserstein",
      [](X x, const Other& y, const TransportOptions& options) {
        return wasserstein(x, y, options);
      },
      native_work{});
}

}  // namespace

void bind_transport(nb::module_& module) {
  nb::class_<SlicedOptions>(module, "SlicedOptions")
      .def(nb::init<double, Index, Matrix, Seed, Vector, Vector>());
  nb::class_<TransportOptions>(module, "TransportOptions").def(nb::init<double, Vector, Vector>());
  bind_distances_to<MatrixView>(module);
  bind_distances_to<Target>(module);
  module.def(
      "optimal_transport",
      [](const MatrixView& x, const MatrixView& y, const TransportOptions& options) {
        const auto [distance, sources, destinations, masses, u, v] =
            optimal_transport(x, y, options);
        return std::tuple(distance, sources, destinations, masses, u, v);
      },
      native_work{});
  module.def("hellinger", &hellinger, native_work{});
  module.def("spherical_hellinger", &spherical_hellinger, native_work{});

  module.def("star_discrepancy", &star_discrepancy, native_work{});
  module.def("l2_star_discrepancy", &l2_star_discrepancy, native_work{});
  module.def(
      "star_discrepancy_bounds",
      [](const MatrixView& x, const Vector& weights, double effort) {
        const Bounds bounds = star_discrepancy_bounds(x, weights, effort);
        return std::pair(bounds.lower, bounds.upper);
      },
      native_work{});
}

}  // namespace radonflow::python
