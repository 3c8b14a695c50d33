// Small summaries of vectors and of the columns of a matrix.
#pragma once

#include <algorithm>

#include "radonflow/arrays.hpp"

namespace radonflow {

/// The entry that `level` of the values lie below.
inline double quantile(Vector values, double level) {
  double* chosen = values.data() + std::min<Index>(level * values.size(), values.size() - 1);
  std::nth_element(values.data(), chosen, values.data() + values.size());
  return *chosen;
}

inline double variance(const VectorView& values) {
  return (values.array() - values.mean()).square().mean();
}

Vector column_means(const MatrixView& rows);
Vector column_variances(const MatrixView& rows);

/// A constant column becomes exactly zero.
Matrix centred(const MatrixView& rows);

}  // namespace radonflow
