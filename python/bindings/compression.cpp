#include <nanobind/stl/function.h>

#include "bindings.hpp"
#include "radonflow/quantize.hpp"
#include "radonflow/thin.hpp"

namespace radonflow::python {

void bind_compression(nb::module_& module) {
  module.def(
      "start_thinning",
      [](const MatrixView& draws, Index n, const std::string& method, std::optional<Kernel> kernel,
         const VectorView& weights, const MatrixView& scores, const Target* target,
         std::optional<bool> standardize, Index oversampling, Seed seed, const IndexVector& keep,
         const IndexVector& categories) {
        return start_thinning(draws, scores, n,
                              {method,
                               kernel,
                               weights,
                               {},
                               target,
                               standardize,
                               oversampling,
                               seed,
                               keep,
                               categories});
      },
      nb::arg("draws"), nb::arg("n"), nb::arg("method"), nb::arg("kernel").none(),
      nb::arg("weights"), nb::arg("scores"), nb::arg("target").none(),
      nb::arg("standardize").none(), nb::arg("oversampling"), nb::arg("seed"),
      nb::arg("keep") = IndexVector(), nb::arg("categories") = IndexVector(), native_work{});

  // Without draws, the laws or else the target are what to quantize.
  module.def(
      "start_quantizing",
      [](const Target* target, const MatrixView& draws, Index n, const std::string& method,
         std::optional<Kernel> kernel, const VectorView& weights, std::optional<bool> standardize,
         const MatrixView& init, std::optional<Index> steps, std::optional<double> step_size,
         double noise, Seed seed, const Matrix& keep, const IndexVector& categories,
         const IndependentLaws& laws) {
        const bool has_draws = draws.cols() > 0 || target == nullptr;
        const QuantizeOptions options{method,      kernel, weights, has_draws ? target : nullptr,
                                      standardize, init,   steps,   step_size,
                                      noise,       seed,   keep,    categories};
        if (!laws.empty()) return start_quantizing(laws, n, options);
        return has_draws ? start_quantizing(draws, n, options)
                         : start_quantizing(*target, n, options);
      },
      nb::arg("target").none(), nb::arg("draws"), nb::arg("n"), nb::arg("method"),
      nb::arg("kernel").none(), nb::arg("weights"), nb::arg("standardize").none(), nb::arg("init"),
      nb::arg("steps").none(), nb::arg("step_size").none(), nb::arg("noise"), nb::arg("seed"),
      nb::arg("keep") = Matrix(), nb::arg("categories") = IndexVector(),
      nb::arg("laws") = IndependentLaws(), nb::keep_alive<0, 1>(), native_work{});
}

}  // namespace radonflow::python
