#pragma once

#include "radonflow/arrays.hpp"

namespace radonflow {

/// ∫(F − G)², ∫F(1 − F) and ∫G(1 − G).
struct CdfIntegrals {
  double squared_gap = 0, x_spread = 0, y_spread = 0;
};

/// For the distribution functions F and G of two sets of one column, whose weights each sum to 1.
CdfIntegrals cdf_integrals(const MatrixView& x, const Vector& a, const MatrixView& y,
                           const Vector& b);

}  // namespace radonflow
