#include <cmath>

#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "radonflow/targets.hpp"

namespace radonflow::targets {

LogisticRegression::LogisticRegression(const MatrixView& features, const VectorView& labels,
                                       double prior_sd)
    : Target(features.cols() + 1),
      signed_design_(features.rows(), dim()),
      prior_precision_(1 / (prior_sd * prior_sd)) {
  require_points("features", features);
  require_positive("prior_sd", prior_sd);
  require(labels.size() == features.rows(), "labels has ", labels.size(),
          " entries, but features has ", features.rows(), " rows");
  for (Index i = 0; i < labels.size(); ++i) {
    require(labels[i] == 0 || labels[i] == 1, "labels must be 0 or 1, but row ", i, " is ",
            labels[i]);
    signed_design_.row(i) << 1, features.row(i);
    signed_design_.row(i) *= 2 * labels[i] - 1;
  }
}

void LogisticRegression::evaluate(const MatrixView& points, VectorSpan log_density,
                                  MatrixSpan scores) const {
  constexpr Index block = 16;
  const Index cases = signed_design_.rows();
  backend::parallel_blocks(points.rows(), block, 10.0 * cases, [&](Index first, Index size) {
    thread_local Matrix scratch;
    scratch.resize(block, cases);
    auto margins = scratch.topRows(size);
    const auto coefficients = points.middleRows(first, size);
    backend::multiply(coefficients, backend::transposed(signed_design_), margins);
    for (Index i = 0; i < size; ++i) {
      double total = -0.5 * prior_precision_ * coefficients.row(i).squaredNorm();
      for (double& margin : margins.row(i)) {
        const double decay = std::exp(-std::abs(margin));
        total += std::min(margin, 0.0) - std::log1p(decay);
        margin = (margin < 0 ? 1 : decay) / (1 + decay);
      }
      log_density[first + i] = total;
    }
    backend::multiply(margins, signed_design_, scores.middleRows(first, size));
    scores.middleRows(first, size) -= prior_precision_ * coefficients;
  });
}

}  // namespace radonflow::targets
