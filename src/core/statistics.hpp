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

inline Vector column_means(const MatrixView& rows) {
  Vector total = Vector::Zero(rows.cols());
  for (Index i = 0; i < rows.rows(); ++i) total += rows.row(i).transpose();
  return total / rows.rows();
}

/// A constant column becomes exactly zero.
inline Matrix centred(const MatrixView& rows) {
  Matrix offsets = rows.rowwise() - rows.row(0);
  offsets.rowwise() -= column_means(offsets).transpose();
  return offsets;
}

inline Vector column_variances(const MatrixView& rows) {
  const Vector mean = column_means(rows);
  Vector total = Vector::Zero(rows.cols());
  for (Index i = 0; i < rows.rows(); ++i) total += (rows.row(i).transpose() - mean).cwiseAbs2();
  return total / rows.rows();
}

}  // namespace radonflow
