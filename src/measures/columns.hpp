// Comparisons of two weighted sets that do not depend on the units of their columns.
#pragma once

#include "radonflow/arrays.hpp"
#include "radonflow/random.hpp"

namespace radonflow {

/// The mean absolute deviation of each column of both sets together. It is zero for a constant,
/// also where one set holds it rounded, as a text file does.
Vector column_widths(const MatrixView& x, const Vector& a, const MatrixView& y, const Vector& b);

struct WorstColumn {
  Index column = 0;
  /// The largest over columns of ∫(F − G)² / ∫H(1 − H), where F, G and H are the distribution
  /// functions of x, of y and of both. That is the column's squared energy distance over its mean
  /// pair distance, and for independent draws of any law its mean is Σa² + Σb².
  double square = 0;
  /// Its mean when the rows are dealt out to the two sets at random.
  double mean_square = 0;
};

/// Looks at the columns whose width is positive. `a` and `b` each sum to 1.
WorstColumn worst_column(const MatrixView& x, const Vector& a, const MatrixView& y, const Vector& b,
                         const Vector& widths, Random random);

}  // namespace radonflow
