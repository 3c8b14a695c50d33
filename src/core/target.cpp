#include "radonflow/target.hpp"

#include "backend/threads.hpp"
#include "core/checks.hpp"

namespace radonflow {

Target::Target(Index dim) : dim_(dim) { require(dim >= 1, "dim must be at least 1, not ", dim); }

void Target::evaluate_density(const MatrixView& points, VectorSpan log_density) const {
  Matrix scores(points.rows(), dim());
  evaluate(points, log_density, scores);
}

Matrix Target::starting_points(Index count, Random random) const {
  Matrix points(count, dim());
  for (Index i = 0; i < points.size(); ++i) points.data()[i] = 4 * random.uniform() - 2;
  return points;
}

void PointwiseTarget::evaluate(const MatrixView& points, VectorSpan log_density,
                               MatrixSpan scores) const {
  backend::parallel_for(points.rows(), [&](Index i) {
    log_density[i] = evaluate_point(points.row(i).transpose(), scores.row(i).transpose());
  });
}

}  // namespace radonflow
