#include "quantize/placement.hpp"

namespace radonflow::compression {

void ScaledTarget::evaluate(const MatrixView& points, VectorSpan log_density,
                            MatrixSpan scores) const {
  inner_.evaluate(scaling_.undo(points), log_density, scores);
  scores = scaling_.apply_to_scores(scores);
  count_ += points.rows();
}

void Placement::publish(const MatrixView& points, Index unmoved, State& state) const {
  state.points = scaling.undo(points);
  if (unmoved > 0 && options.init.size() > 0) state.points.topRows(unmoved) = options.init;
  if (target) state.n_gradients += target->take_count();
}

}  // namespace radonflow::compression
