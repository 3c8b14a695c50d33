// Points packed once so that a few rows at a time can be paired with all of them, as when they are
// projected on many directions or fill a matrix of costs. A matrix product would pack them anew for
// each batch of rows, which in few dimensions takes longer than the arithmetic.
#pragma once

#include "backend/buffer.hpp"
#include "backend/panel_loops.hpp"
#include "radonflow/arrays.hpp"

namespace radonflow::backend {

class Panels {
 public:
  static constexpr Index width = PanelLoops::width;

  /// Packs each point less `origin`, or as it is if that is empty.
  explicit Panels(const MatrixView& points, const Vector& origin = {});

  /// The number of points, rounded up to whole panels with copies of the last.
  [[nodiscard]] Index padded_count() const { return panels_.rows() * width; }

  /// result(i, j) pairs rows.row(i) with point first + j, on the calling thread. `first` and the
  /// columns of `result` are multiples of `width`.
  void pair(Pairing pairing, const MatrixView& rows, MatrixSpan result, Index first = 0) const;

 private:
  Buffer panels_;
};

}  // namespace radonflow::backend
