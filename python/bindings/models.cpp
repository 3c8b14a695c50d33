#include <nanobind/stl/pair.h>

#include "bindings.hpp"
#include "radonflow/stan.hpp"

namespace radonflow::python {

void bind_models(nb::module_& module) {
  nb::class_<StanTarget, Target>(module, "StanTarget")
      .def(nb::init<const std::string&, const std::string&, Seed>())
      .def_prop_ro("names", &StanTarget::names)
      .def_prop_ro("parameter_count", &StanTarget::parameter_count)
      .def_prop_ro("last_rejection", &StanTarget::last_rejection)
      .def("unconstrain", &StanTarget::unconstrain, native_work{})
      .def(
          "generate",
          [](const StanTarget& self, const MatrixView& points, Seed seed) {
            auto [values, failure] = self.generate(points, seed);
            return std::pair{std::move(values), std::move(failure)};
          },
          native_work{});
}

}  // namespace radonflow::python
