#include "backend/panels.hpp"

#include "backend/dispatch.hpp"
#include "backend/threads.hpp"

namespace radonflow::backend {

Panels::Panels(const MatrixView& points, const Vector& origin)
    : panels_(block_count(points.rows(), width), width * points.cols()) {
  const Vector shift = origin.size() > 0 ? origin : Vector::Zero(points.cols());
  parallel_rows(panels_.rows(), 0.5 * panels_.cols(), [&](Index panel) {
    for (Index j = 0; j < width; ++j) {
      const Index i = std::min(panel * width + j, points.rows() - 1);
      for (Index k = 0; k < points.cols(); ++k) {
        panels_(panel, k * width + j) = points(i, k) - shift[k];
      }
    }
  });
}

void Panels::pair(Pairing pairing, const MatrixView& rows, MatrixSpan result, Index first) const {
  vectorised<PanelLoops>().pair(
      pairing, {rows.data(), rows.rows(), rows.outerStride(), panels_.row(first / width).data(),
                result.cols() / width, rows.cols(), result.data(), result.outerStride()});
}

}  // namespace radonflow::backend
