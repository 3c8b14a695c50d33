#include "backend/panels.hpp"

#include "backend/dispatch.hpp"
#include "backend/threads.hpp"

namespace radonflow::backend {

Panels::Panels(const MatrixView& points, const Vector& origin)
    : panels_(block_count(points.rows(), width), width * points.cols()) {
  const Vector shift = origin.size() > 0 ? origin : Vector::Zero(points.cols());
  parallel_for(panels_.rows(), [&](Index panel) {
    const double* rows[width];
    for (Index j = 0; j < width; ++j) {
      rows[j] = points.row(std::min(panel * width + j, points.rows() - 1)).data();
    }
    double* packed = panels_.row(panel).data();
    for (const double offset : shift) {
#pragma GCC unroll 16
      for (const double*& row : rows) *packed++ = *row++ - offset;
    }
  });
}

void Panels::pair(Pairing pairing, const MatrixView& rows, MatrixSpan result, Index first) const {
  vectorised<PanelLoops>().pair(
      pairing, {rows.data(), rows.rows(), rows.outerStride(), panels_.row(first / width).data(),
                result.cols() / width, rows.cols(), result.data(), result.outerStride()});
}

}  // namespace radonflow::backend
