#include "bindings.hpp"
#include "radonflow/radon_flows.hpp"
#include "radonflow/sample.hpp"

namespace radonflow::python {

void bind_sampling(nb::module_& module) {
  nb::class_<Flow>(module, "Flow").def_prop_ro("name", &Flow::name);

  nb::enum_<Directions>(module, "Directions")
      .value("automatic", Directions::automatic)
      .value("single", Directions::single)
      .value("frame", Directions::frame);
  using KernelAndDirections = nb::init<const Kernel&, Directions>;
  nb::class_<RadonSobolev, Flow>(module, "RadonSobolev").def(nb::init<Directions>());
  nb::class_<RadonWasserstein, Flow>(module, "RadonWasserstein").def(KernelAndDirections());
  nb::class_<RegularizedRadonWasserstein, Flow>(module, "RegularizedRadonWasserstein")
      .def(KernelAndDirections());
  nb::class_<RadonStein, Flow>(module, "RadonStein").def(KernelAndDirections());

  module.def(
      "start_sampling",
      [](const Target& target, Index n_particles, Seed seed,
         const std::optional<std::shared_ptr<Flow>>& method, std::optional<double> step_size,
         std::optional<Index> steps, const std::optional<Matrix>& init, bool check_gradient,
         std::optional<Index> batch, std::optional<Index> max_gradients, bool evidence) {
        return start_sampling(
            target, {n_particles, seed, method.value_or(nullptr), step_size, steps,
                     init.value_or(Matrix()), check_gradient, 0, batch, max_gradients, evidence});
      },
      nb::arg("target"), nb::arg("n_particles"), nb::arg("seed"), nb::arg("method").none(),
      nb::arg("step_size").none(), nb::arg("steps").none(), nb::arg("init").none(),
      nb::arg("check_gradient"), nb::arg("batch").none(), nb::arg("max_gradients").none(),
      nb::arg("evidence"), nb::keep_alive<0, 1>());
}

}  // namespace radonflow::python
