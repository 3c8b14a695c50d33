#pragma once

#include "core/checks.hpp"

namespace radonflow {

inline void require_in_cube(const MatrixView& x) {
  if (x.size() > 0 && x.outerStride() == x.cols()) {
    // This is NaN if any value is.
    const auto values = Eigen::ArrayXd::Map(x.data(), x.size());
    if ((values - values.max(0.0).min(1.0)).abs().sum() == 0) return;
  }
  require_points("x", x);
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index k = 0; k < x.cols(); ++k) {
      require(x(i, k) >= 0 && x(i, k) <= 1, "x must lie in the unit cube, but has ", x(i, k),
              " in row ", i, ", column ", k);
    }
  }
}

}  // namespace radonflow
