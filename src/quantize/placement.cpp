#include "quantize/placement.hpp"

#include "quantize/cells.hpp"

namespace radonflow::compression {

void ScaledTarget::evaluate(const MatrixView& points, VectorSpan log_density,
                            MatrixSpan scores) const {
  inner_.evaluate(scaling_.undo(points), log_density, scores);
  scores = scaling_.apply_to_scores(scores);
  count_ += points.rows();
}

namespace {

void clamp_to(const Matrix& box, Matrix& points) {
  for (auto point : points.rowwise()) point = point.cwiseMax(box.row(0)).cwiseMin(box.row(1));
}

}  // namespace

Matrix Placement::confined(const MatrixView& points) const {
  Matrix inside = points;
  if (box.size() > 0) clamp_to(scaling.apply(box), inside);
  return inside;
}

Lbfgs::Objective confined(const Placement& task, Lbfgs::Objective objective) {
  if (task.box.size() == 0) return objective;
  return [&task, objective = std::move(objective)](const Matrix& points, Matrix& gradient) {
    const Matrix inside = task.confined(points);
    const double value = objective(inside, gradient);
    gradient = (points.array() == inside.array()).select(gradient, 0);
    return value;
  };
}

void Placement::publish(const MatrixView& points, Index unmoved, State& state) const {
  state.points = scaling.undo(points);
  if (box.size() > 0) clamp_to(box, state.points);
  state.points.topRows(fixed.rows()) = fixed;
  if (unmoved > 0 && options.init.size() > 0) state.points.topRows(unmoved) = options.init;
  if (target) state.n_gradients += target->take_count();
}

void separate(Matrix& points, const Matrix& pool, Random random) {
  const Vector keys = points * random.normal_matrix(1, points.cols()).row(0).transpose();
  const IndexVector order = ranking(keys);
  Vector spread;
  for (Index i = order.size() - 1; i > 0; --i) {
    if (points.row(order[i]) != points.row(order[i - 1])) continue;
    if (spread.size() == 0) spread = (pool.rowwise() - pool.row(0)).cwiseAbs().colwise().mean();
    points.row(order[i]) +=
        1e-3 * spread.transpose().cwiseProduct(random.normal_matrix(1, points.cols()));
  }
}

}  // namespace radonflow::compression
