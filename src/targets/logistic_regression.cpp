#include "backend/elementwise.hpp"
#include "backend/products.hpp"
#include "backend/rows.hpp"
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
  constexpr Index run = 512;  // of cases, whose margins stay in cache
  const Index cases = signed_design_.rows();
  const Index block = std::clamp<Index>(points.rows() / 24 * 6, 6, std::max<Index>(24, dim() / 6));
  backend::parallel_blocks(points.rows(), block, [&](Index first, Index size) {
    thread_local backend::Scratch scratch;
    const auto coefficients = points.middleRows(first, size);
    auto levels = log_density.segment(first, size);
    auto slopes = scores.middleRows(first, size);
    slopes = -prior_precision_ * coefficients;
    backend::row_dots(coefficients, slopes, levels);
    levels /= 2;
    for (Index start = 0; start < cases; start += run) {
      const auto design = signed_design_.middleRows(start, std::min(run, cases - start));
      auto margins = scratch.matrix(size, design.rows());
      backend::multiply(coefficients, backend::transposed(design), margins);
      for (Index i = 0; i < size; ++i)
        levels[i] += backend::sum_log_sigmoids(margins.row(i).transpose());
      backend::add_product(1, margins, design, slopes);
    }
  });
}

}  // namespace radonflow::targets
