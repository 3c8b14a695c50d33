#include <nanobind/stl/pair.h>

#include "bindings.hpp"
#include "radonflow/stan.hpp"

namespace radonflow::python {
namespace {

/// `original`, but with its log density and score taken from `evaluator`.
class DelegatingTarget final : public Target {
 public:
  DelegatingTarget(std::shared_ptr<const Target> original, std::shared_ptr<const Target> evaluator)
      : Target(original->dim()), original_(std::move(original)), evaluator_(std::move(evaluator)) {}

  void evaluate(const MatrixView& points, VectorSpan log_density,
                MatrixSpan scores) const override {
    evaluator_->evaluate(points, log_density, scores);
  }
  [[nodiscard]] Matrix constrain(const MatrixView& points) const override {
    return original_->constrain(points);
  }
  [[nodiscard]] Matrix starting_points(Index count, Random random) const override {
    return original_->starting_points(count, random);
  }

 private:
  std::shared_ptr<const Target> original_, evaluator_;
};

/// From the address of a C function that returns the log density and writes the score.
std::shared_ptr<Target> compiled_target(Index dim, std::uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto* const function = reinterpret_cast<double (*)(const double*, double*)>(address);
  return std::make_shared<FunctionTarget>(dim, [=](const VectorView& point, VectorSpan score) {
    return function(point.data(), score.data());
  });
}

}  // namespace

void bind_models(nb::module_& module) {
  module.def("compiled_target", &compiled_target);
  nb::class_<DelegatingTarget, Target>(module, "DelegatingTarget")
      .def(nb::init<std::shared_ptr<const Target>, std::shared_ptr<const Target>>());
  nb::class_<StanTarget, Target>(module, "StanTarget")
      .def(nb::init<const std::string&, const std::string&, Seed>())
      .def_static("interpreted", &StanTarget::interpreted)
      .def("log_density_with_constants", &StanTarget::log_density_with_constants, native_work{})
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
