#include <nanobind/stl/pair.h>

#include <cmath>
#include <limits>
#include <mutex>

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
  void evaluate_density(const MatrixView& points, VectorSpan log_density) const override {
    evaluator_->evaluate_density(points, log_density);
  }
  [[nodiscard]] bool has_score() const override { return original_->has_score(); }
  [[nodiscard]] bool has_normal_prior() const override { return original_->has_normal_prior(); }
  [[nodiscard]] Matrix constrain(const MatrixView& points) const override {
    return original_->constrain(points);
  }
  [[nodiscard]] Matrix starting_points(Index count, Random random) const override {
    return original_->starting_points(count, random);
  }
  [[nodiscard]] double dropped_constant(const MatrixView& points) const override {
    return original_->dropped_constant(points);
  }

 private:
  std::shared_ptr<const Target> original_, evaluator_;
};

template <class Function>
Function* at_address(std::uintptr_t address) {
  return reinterpret_cast<Function*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// The addresses of each BLAS library's functions that get and set its number of threads.
using BlasControls = std::vector<std::pair<std::uintptr_t, std::uintptr_t>>;

/// Holds BLAS to one thread while any of these lives: its own make a small solve far slower.
class SerialBlas {
 public:
  explicit SerialBlas(const BlasControls& controls) {
    const std::lock_guard lock(mutex);
    if (holders++ > 0) return;
    for (const auto& [get, set] : controls) {
      previous.emplace_back(at_address<void(int)>(set), at_address<int()>(get)());
      previous.back().first(1);
    }
  }
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
  ~SerialBlas() {
    const std::lock_guard lock(mutex);
    if (--holders > 0) return;
    for (; !previous.empty(); previous.pop_back()) previous.back().first(previous.back().second);
  }

 private:
  static inline std::mutex mutex;
  static inline int holders = 0;
  static inline std::vector<std::pair<void (*)(int), int>> previous;
};

/// From the address of a C function that returns the log density and writes the score. Where it
/// returns +∞, or the address is 0, `fallback` takes the point. NaN counts as zero density.
class CompiledTarget final : public PointwiseTarget {
 public:
  CompiledTarget(std::uintptr_t address, std::shared_ptr<const Target> fallback, BlasControls blas)
      : PointwiseTarget(fallback->dim()),
        function_(at_address<double(const double*, double*)>(address)),
        fallback_(std::move(fallback)),
        blas_(std::move(blas)) {}

  double evaluate_point(const VectorView& point, VectorSpan score) const override {
    return function_ != nullptr ? function_(point.data(), score.data()) : infinity;
  }

  void evaluate(const MatrixView& points, VectorSpan log_density,
                MatrixSpan scores) const override {
    const SerialBlas serial(blas_);
    PointwiseTarget::evaluate(points, log_density, scores);
    for (Index i = 0; i < points.rows(); ++i) {
      if (log_density[i] == infinity) {
        fallback_->evaluate(points.middleRows(i, 1), log_density.segment(i, 1),
                            scores.middleRows(i, 1));
      }
      if (std::isnan(log_density[i])) log_density[i] = -infinity;
    }
  }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  double (*function_)(const double*, double*);
  std::shared_ptr<const Target> fallback_;
  BlasControls blas_;
};

}  // namespace

void bind_models(nb::module_& module) {
  nb::class_<CompiledTarget, Target>(module, "CompiledTarget")
      .def(nb::init<std::uintptr_t, std::shared_ptr<const Target>, BlasControls>());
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
