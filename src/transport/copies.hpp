// Copies of a point, as from a chain that stands still or from integer data, tie many costs and
// slow the simplex method. So each set of copies travels as one point.
#pragma once

#include "transport/dense.hpp"

namespace radonflow::transport {

/// `solve_dense` on the distinct points, with its plan dealt out again among their copies.
Solution solve_without_copies(const MatrixView& x, const MatrixView& y, const Masses& masses,
                              double p, double reach);

}  // namespace radonflow::transport
