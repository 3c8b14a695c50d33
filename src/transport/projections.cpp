#include "transport/projections.hpp"

#include <cmath>

#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "backend/sort.hpp"
#include "backend/threads.hpp"
#include "core/checks.hpp"

namespace radonflow::transport {

Projections::Projections(std::string_view name, const MatrixView& points, const Vector& origin,
                         const Matrix& directions)
    : directions_(directions),
      count_(points.rows()),
      width_(backend::block_count(count_, backend::Panels::width) * backend::Panels::width) {
  const Index dim = points.cols();
  if (dim < 128 || directions.rows() > 2 * dim) {
    require_points(name, points);
    if (points.outerStride() == 1 && directions.size() == 1 && directions(0, 0) == 1 &&
        origin.size() == 0) {
      line_ = points.data();
    } else {
      panels_.emplace(points, origin);
    }
    return;
  }
  auto all = all_.emplace(directions.rows(), width_).leftCols(count_);
  if (origin.size() == 0) {
    backend::multiply(directions, backend::transposed(points), all);
  } else {
    backend::Buffer centred(count_, dim);
    backend::map_rows(points, origin, Vector(), Vector(), centred);
    backend::multiply(directions, backend::transposed(centred), all);
  }
  // A point that is not finite has no finite projection.
  if (!std::isfinite(all.row(0).sum())) require_points(name, points);
}

Projections::Batch Projections::batch(Index first, Index size, bool may_sort,
                                      backend::Buffer& room) {
  if (line_ != nullptr) return {line_, false};
  const MatrixSpan rows = all_ ? all_->middleRows(first, size) : room.middleRows(0, size);
  if (panels_) panels_->pair(backend::Pairing::dot, directions_.middleRows(first, size), rows);
  return {rows.data(), may_sort && backend::try_sort_rows(rows, count_)};
}

Slices::Slices(Projections& projections, const Weighting& weighting, Index batch)
    : projections_(projections),
      weighting_(weighting),
      room_(projections.room_for(batch)),
      sorted_(1, weighting.count),
      order_(weighting.unequal.size()),
      levels_(order_.size()) {}

void Slices::project(Index first, Index size) {
  batch_ = projections_.batch(first, size, weighting_.is_equal(), room_);
}

const double* Slices::sorted(Index direction) {
  const double* values = batch_.rows + direction * room_.cols();
  const Index count = weighting_.count;
  if (batch_.is_sorted) return values;
  backend::check_interrupt();
  if (weighting_.is_equal()) {
    backend::sort(values, count, sorted_.data());
  } else {
    backend::sort(values, count, sorted_.data(), order_.data());
    Mass level = 0;
    for (Index k = 0; k < count; ++k) levels_[k] = level += weighting_.unequal[order_[k]];
  }
  return sorted_.data();
}

}  // namespace radonflow::transport
