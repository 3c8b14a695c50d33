#include "radonflow/pair_flows.hpp"

#include "bindings.hpp"

namespace radonflow::python {

void bind_pair_flows(nb::module_& module) {
  nb::enum_<BandwidthRule>(module, "BandwidthRule")
      .value("median", BandwidthRule::median)
      .value("adaptive", BandwidthRule::adaptive);
  nb::enum_<BirthDeath::Form>(module, "BirthDeathForm")
      .value("weights", BirthDeath::Form::weights)
      .value("jumps", BirthDeath::Form::jumps);

  nb::class_<SVGD, Flow>(module, "SVGD").def(nb::init<const Kernel&, BandwidthRule>());
  nb::class_<NormalizedSVGD, Flow>(module, "NormalizedSVGD").def(nb::init<const Kernel&, double>());
  nb::class_<Blob, Flow>(module, "Blob").def(nb::init<const Kernel&, BandwidthRule>());
  nb::class_<Langevin, Flow>(module, "Langevin").def(nb::init<>());
  nb::class_<BirthDeath, Flow>(module, "BirthDeath")
      .def(nb::init<const Kernel&, BirthDeath::Form, std::shared_ptr<Flow>, BandwidthRule>(),
           nb::arg("kernel"), nb::arg("form"), nb::arg("transport").none(), nb::arg("rule"));
}

}  // namespace radonflow::python
