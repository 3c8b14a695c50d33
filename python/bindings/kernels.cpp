#include "bindings.hpp"
#include "radonflow/kernel.hpp"

namespace radonflow::python {
namespace {

/// The arguments that would construct `kernel`.
nb::tuple arguments(const Kernel& kernel) {
  return kernel.order > 0 ? nb::make_tuple(kernel.bandwidth, kernel.order)
                          : nb::make_tuple(kernel.bandwidth);
}

nb::str describe(nb::pointer_and_handle<Kernel> self) {
  const char* pattern = self.p->family == Kernel::Family::imq ? "{}({}, beta={})"
                        : self.p->order > 0                   ? "{}({}, nu={})"
                                                              : "{}({})";
  return nb::str(pattern).format(self.h.type().attr("__name__"), self.p->bandwidth, self.p->order);
}

}  // namespace

void bind_kernels(nb::module_& module) {
  using Bandwidth = std::optional<double>;
  const auto bandwidth = nb::arg("bandwidth") = nb::none();
  nb::class_<Kernel>(module, "Kernel",
                     "A function of the distance r and the bandwidth b. Without b, each method "
                     "picks it by a rule that follows the data's scale.")
      .def_ro("bandwidth", &Kernel::bandwidth)
      .def("__repr__", &describe, nb::sig("def __repr__(self) -> str"))
      .def(
          "__eq__", [](const Kernel& self, const Kernel& other) { return self == other; },
          nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__", [](const Kernel& self) { return nb::hash(arguments(self)); })
      .def(
          "__reduce__",
          [](nb::pointer_and_handle<Kernel> self) {
            return nb::make_tuple(self.h.type(), arguments(*self.p));
          },
          nb::sig("def __reduce__(self) -> tuple[object, ...]"));
  nb::class_<GaussianKernel, Kernel>(module, "GaussianKernel", "exp(−r²/2b²)")
      .def(nb::init<Bandwidth>(), bandwidth);
  nb::class_<LaplaceKernel, Kernel>(module, "LaplaceKernel", "exp(−r/b)")
      .def(nb::init<Bandwidth>(), bandwidth);
  nb::class_<IMQKernel, Kernel>(module, "IMQKernel", "(1 + r²/b²)^−beta")
      .def(nb::init<Bandwidth, double>(), bandwidth, nb::arg("beta") = 0.5)
      .def_ro("beta", &Kernel::order);
  nb::class_<MaternKernel, Kernel>(module, "MaternKernel",
                                   "2^(1−nu)/Γ(nu) · a^nu K_nu(a), with a = √(2 nu)·r/b")
      .def(nb::init<Bandwidth, double>(), bandwidth, nb::arg("nu") = 1.5)
      .def_ro("nu", &Kernel::order);
}

}  // namespace radonflow::python
