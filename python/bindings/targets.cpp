#include "radonflow/targets.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/trampoline.h>

#include "bindings.hpp"
#include "radonflow/likelihood.hpp"

namespace radonflow::python {
namespace {

/// A target whose methods are written in Python, one call for each batch.
class PythonTarget final : public Target {
 public:
  NB_TRAMPOLINE(Target);

  PythonTarget(Index dim, bool has_score, bool has_normal_prior)
      : Target(dim), has_score_(has_score), has_normal_prior_(has_normal_prior) {}

  [[nodiscard]] bool has_score() const override { return has_score_; }
  [[nodiscard]] bool has_normal_prior() const override { return has_normal_prior_; }

  void evaluate_density(const MatrixView& points, VectorSpan log_density) const override {
    if (has_score_) return Target::evaluate_density(points, log_density);
    const nb::gil_scoped_acquire acquire;
    log_density = nb::cast<VectorView>(nb_trampoline.base().attr("density_batch")(Matrix(points)));
  }

  void evaluate(const MatrixView& points, VectorSpan log_density,
                MatrixSpan scores) const override {
    if (!has_score_) refuse_scores();
    const nb::gil_scoped_acquire acquire;
    const nb::object result = nb_trampoline.base().attr("evaluate_batch")(Matrix(points));
    log_density = nb::cast<VectorView>(result[0]);
    scores = nb::cast<MatrixView>(result[1]);
  }

  [[nodiscard]] Matrix constrain(const MatrixView& points) const override {
    const nb::gil_scoped_acquire acquire;
    return nb::cast<Matrix>(nb_trampoline.base().attr("constrain_batch")(Matrix(points)));
  }

  [[nodiscard]] Matrix starting_points(Index count, Random random) const override {
    Matrix around_zero = Target::starting_points(count, random);
    const nb::gil_scoped_acquire acquire;
    return nb::cast<Matrix>(nb_trampoline.base().attr("move_starts")(std::move(around_zero)));
  }

 private:
  bool has_score_, has_normal_prior_;
};

std::pair<Vector, Matrix> evaluate(const Target& target, const MatrixView& points) {
  std::pair result{Vector(points.rows()), large_matrix(points.rows(), points.cols())};
  target.evaluate(points, result.first, result.second);
  return result;
}

}  // namespace

void bind_targets(nb::module_& module) {
  using namespace targets;
  nb::class_<Target, PythonTarget>(module, "Target")
      .def(nb::init<Index, bool, bool>())
      .def_prop_ro("dim", &Target::dim)
      .def_prop_ro("has_score", &Target::has_score)
      .def(
          "evaluate_density",
          [](const Target& self, const MatrixView& points) {
            Vector log_density(points.rows());
            self.evaluate_density(points, log_density);
            return log_density;
          },
          native_work{})
      .def("evaluate", &evaluate, native_work{})
      .def("constrain", &Target::constrain, native_work{});
  nb::class_<BoundedTarget, Target>(module, "BoundedTarget")
      .def(nb::init<std::shared_ptr<const Target>, Vector, Vector>())
      .def("unconstrain", &BoundedTarget::unconstrain, native_work{});

  nb::class_<Distribution, Target>(module, "Distribution")
      .def(
          "draw",
          [](const Distribution& self, Index n, Seed seed) { return self.draw(n, Random(seed)); },
          native_work{});
  nb::class_<Gaussian, Distribution>(module, "Gaussian").def(nb::init<Vector, const MatrixView&>());
  nb::class_<GaussianMixture, Distribution>(module, "GaussianMixture")
      .def(nb::init<std::vector<Gaussian>, const Vector&>());
  nb::class_<Banana, Distribution>(module, "Banana").def(nb::init<Index>());
  nb::class_<Funnel, Distribution>(module, "Funnel").def(nb::init<Index>());
  nb::class_<StudentT, Distribution>(module, "StudentT").def(nb::init<Index, double>());
  nb::class_<UniformCube, Distribution>(module, "UniformCube").def(nb::init<Index>());
  nb::class_<LogisticRegression, Target>(module, "LogisticRegression")
      .def(nb::init<const MatrixView&, const VectorView&, double>());
}

}  // namespace radonflow::python
