#include "radonflow/tables.hpp"

#include <nanobind/stl/pair.h>

#include "bindings.hpp"
#include "radonflow/mean_estimate.hpp"

namespace radonflow::python {

void bind_tables(nb::module_& module) {
  module.def("summary", &summary, native_work{});
  nb::enum_<Balance>(module, "Balance")
      .value("unknown", Balance::unknown)
      .value("rows", Balance::rows)
      .value("points", Balance::points);
  module.def(
      "estimate",
      [](const MatrixView& points, const MatrixView& values, Balance balance,
         double shared_variance) {
        std::vector<std::pair<double, double>> pairs;
        for (const auto& [value, error] : estimate(points, values, balance, shared_variance))
          pairs.emplace_back(value, error);
        return pairs;
      },
      native_work{});
}

}  // namespace radonflow::python
