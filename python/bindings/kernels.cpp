#include "bindings.hpp"
#include "radonflow/kernel.hpp"

namespace radonflow::python {

void bind_kernels(nb::module_& module) {
  using Bandwidth = std::optional<double>;
  const auto bandwidth = nb::arg("bandwidth") = nb::none();
  nb::class_<Kernel>(module, "Kernel").def_ro("bandwidth", &Kernel::bandwidth);
  nb::class_<GaussianKernel, Kernel>(module, "GaussianKernel", "exp(−r²/2b²)")
      .def(nb::init<Bandwidth>(), bandwidth);
  nb::class_<LaplaceKernel, Kernel>(module, "LaplaceKernel", "exp(−r/b)")
      .def(nb::init<Bandwidth>(), bandwidth);
}

}  // namespace radonflow::python
