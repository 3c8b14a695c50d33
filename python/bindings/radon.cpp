#include "radonflow/radon.hpp"

#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>

#include "bindings.hpp"
#include "radonflow/study.hpp"

namespace radonflow::python {

void bind_radon(nb::module_& module) {
  using namespace radon;
  nb::class_<Grid>(module, "Grid")
      .def(nb::init<Vector, Shape, double>())
      .def_ro("values", &Grid::values);
  nb::class_<Sinogram>(module, "Sinogram")
      .def(nb::init<Matrix, Matrix, double>())
      .def_rw("values", &Sinogram::values)
      .def_rw("directions", &Sinogram::directions);
  module.def("even_directions", &even_directions, native_work{});
  module.def("project", &project, native_work{});
  module.def("transform_points", &transform_points, native_work{});
  module.def("transform", &transform, native_work{});
  module.def("dual", &dual, native_work{});
  module.def("invert", &invert, native_work{});
  module.def("sobolev_norm", nb::overload_cast<const Grid&, double, double>(&sobolev_norm),
             native_work{});
  module.def("sobolev_norm", nb::overload_cast<const Sinogram&, double, double>(&sobolev_norm),
             native_work{});
  module.def("sobolev_distance", &sobolev_distance, native_work{});
  module.def("metric_derivative", &metric_derivative, native_work{});
  module.def("particle_metric_derivative", &particle_metric_derivative, native_work{});
  module.def("path_length",
             nb::overload_cast<const MatrixView&, Index, const Vector&>(&path_length),
             native_work{});
  module.def("sj2", &sj2, native_work{});
  module.def(
      "length_bounds",
      [](const MatrixView& x, const MatrixView& y, const Vector& a, const Vector& b) {
        const Bounds bounds = length_bounds(x, y, a, b);
        return std::pair(bounds.lower, bounds.upper);
      },
      native_work{});
}

void bind_study(nb::module_& module) {
  nb::class_<StudyOptions>(module, "StudyOptions").def(nb::init<std::vector<Index>, Index, Seed>());
  nb::class_<ErrorCurve>(module, "ErrorCurve")
      .def_ro("errors", &ErrorCurve::errors)
      .def_ro("slope", &ErrorCurve::slope)
      .def_ro("intercept", &ErrorCurve::intercept)
      .def_ro("slope_error", &ErrorCurve::slope_error);
  module.def("error_curves", &error_curves);
}

}  // namespace radonflow::python
