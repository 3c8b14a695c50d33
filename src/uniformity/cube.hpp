#pragma once

#include "core/checks.hpp"

namespace radonflow {

inline void require_in_cube(const MatrixView& x) {
  require_points("x", x);
  if (x.minCoeff() >= 0 && x.maxCoeff() <= 1) return;
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index k = 0; k < x.cols(); ++k) {
      require(x(i, k) >= 0 && x(i, k) <= 1, "x must lie in the unit cube, but has ", x(i, k),
              " in row ", i, ", column ", k);
    }
  }
}

}  // namespace radonflow
