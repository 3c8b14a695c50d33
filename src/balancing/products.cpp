#include "balancing/products.hpp"

#include "backend/inner_loops.hpp"
#include "backend/products.hpp"
#include "backend/threads.hpp"

namespace radonflow::balancing {

using backend::points_in_a_block;

ProductMismatch::ProductMismatch(const MatrixView& points, const MatrixView& moments, Index n,
                                 double weight)
    : dim_(points.cols()) {
  const Index size = points.rows();
  const Index padded = backend::block_count(size, points_in_a_block) * points_in_a_block;
  blocks_.setZero(padded * dim_);
  for (Index place = 0; place < size; ++place) point_at(place) = points.row(place).cast<float>();
  with_leaving_ = with_entering_ = witness_ = Costs::Zero(padded);

  const auto chosen = points.topRows(n);
  const Matrix errors = backend::product(backend::transposed(chosen), chosen) - n * moments;
  witness_.head(size) =
      backend::product(points, errors).cwiseProduct(points).rowwise().sum().cast<float>();
  fourth_powers_ = points.rowwise().squaredNorm().cwiseAbs2().cast<float>();
  const double variance = fourth_powers_.mean() - moments.squaredNorm();
  factor_ = static_cast<float>(weight / std::max(variance, static_cast<double>(dim_)));
}

Eigen::Map<Costs, 0, Eigen::InnerStride<>> ProductMismatch::point_at(Index place) {
  const Index lane = place % points_in_a_block;
  return {blocks_.data() + (place - lane) * dim_ + lane, dim_,
          Eigen::InnerStride<>(points_in_a_block)};
}

void ProductMismatch::find_squared_dots(Index place, Costs& squares) {
  const Costs point = point_at(place);
  backend::parallel_blocks(squares.size() / points_in_a_block, 16, [&](Index first, Index count) {
    const Index start = first * points_in_a_block;
    backend::squared_dots(blocks_.data() + start * dim_, count, dim_, point.data(),
                          &squares[start]);
  });
}

void ProductMismatch::add_leaving_costs(Index first, Costs& costs) {
  const Index size = costs.size();
  costs += factor_ * (fourth_powers_.segment(first, size) - 2 * witness_.segment(first, size));
}

void ProductMismatch::add_entering_costs(Index leaving, Index first, Costs& costs) {
  find_squared_dots(leaving, with_leaving_);
  const float staying = 2 * witness_[leaving] - fourth_powers_[leaving];
  const auto part = [&](const Costs& all) { return all.segment(first, costs.size()).array(); };
  costs.array() +=
      factor_ * (2 * (part(witness_) - part(with_leaving_)) + part(fourth_powers_) - staying);
}

void ProductMismatch::exchange(Index leaving, Index entering) {
  find_squared_dots(entering, with_entering_);
  witness_ += with_entering_ - with_leaving_;
  std::swap(witness_[leaving], witness_[entering]);
  std::swap(fourth_powers_[leaving], fourth_powers_[entering]);
  point_at(leaving).swap(point_at(entering));
}

}  // namespace radonflow::balancing
