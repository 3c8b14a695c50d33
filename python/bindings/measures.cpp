#include "radonflow/measures.hpp"

#include "bindings.hpp"
#include "radonflow/compare.hpp"

namespace radonflow::python {
namespace {

template <class Value, class Other>
using Measure = Value (*)(const MatrixView&, const Other&, const MeasureOptions&);

template <class Value>
void bind_measure(nb::module_& module, const char* name, Measure<Value, MatrixView> to_points,
                  Measure<Value, Target> to_target) {
  module.def(name, to_points, native_work{}).def(name, to_target, native_work{});
}

template <class Other>
std::vector<Distance> compare_to(const MatrixView& x, const Other& y, const MeasureOptions& options,
                                 Seed seed) {
  return compare(x, y, {options, seed});
}

}  // namespace

void bind_measures(nb::module_& module) {
  nb::class_<MeasureOptions>(module, "MeasureOptions")
      .def(nb::init<std::optional<Kernel>, Vector, Vector>(), nb::arg("kernel").none(),
           nb::arg("x_weights"), nb::arg("y_weights"));
  bind_measure<double>(module, "mmd", mmd, mmd);
  bind_measure<double>(module, "mmd_squared_unbiased", mmd_squared_unbiased, mmd_squared_unbiased);
  bind_measure<Matrix>(module, "mmd_squared_gradient", mmd_squared_gradient, mmd_squared_gradient);
  bind_measure<double>(module, "energy_distance", energy_distance, energy_distance);
  bind_measure<double>(module, "energy_squared_unbiased", energy_squared_unbiased,
                       energy_squared_unbiased);
  bind_measure<Matrix>(module, "energy_squared_gradient", energy_squared_gradient,
                       energy_squared_gradient);
  bind_measure<double>(module, "ksd", ksd, ksd);
  bind_measure<double>(module, "ksd_squared_unbiased", ksd_squared_unbiased, ksd_squared_unbiased);
  module.def("ksd_squared_gradient", &ksd_squared_gradient, native_work{});
  module.def("median_distance", &median_distance, native_work{});

  nb::class_<Distance>(module, "Distance")
      .def_ro("name", &Distance::name)
      .def_ro("value", &Distance::value)
      .def_ro("level", &Distance::level)
      .def_ro("note", &Distance::note)
      .def_ro("column", &Distance::column);
  module.def("compare", &compare_to<MatrixView>, native_work{});
  module.def("compare", &compare_to<Target>, native_work{});
}

}  // namespace radonflow::python
