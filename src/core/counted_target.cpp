#include "core/counted_target.hpp"

#include <cmath>

#include "backend/rows.hpp"
#include "backend/threads.hpp"

namespace radonflow {

void CountedTarget::evaluate(const MatrixView& points, VectorSpan log_density,
                             MatrixSpan scores) const {
  if (points.rows() > limit_ - count_) throw OutOfGradients();
  if (points.rows() == 0) return;
  backend::check_interrupt();
  target_.evaluate(points, log_density, scores);
  count_ += points.rows();
  if (std::isfinite(backend::sum_of_squares(scores) +
                    backend::sum_of_squares(backend::as_column(log_density))))
    return;
  for (Index i = 0; i < points.rows(); ++i) {
    if (std::isfinite(log_density[i]) && scores.row(i).allFinite()) continue;
    if (log_density[i] != -INFINITY) log_density[i] = NAN;
    scores.row(i).setZero();
  }
}

}  // namespace radonflow
