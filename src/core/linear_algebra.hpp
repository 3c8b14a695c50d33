// Matrix decompositions, kept in one place because they are slow to compile.
#pragma once

#include "radonflow/arrays.hpp"

namespace radonflow {

/// A symmetric matrix as vectors · diag(values) · vectorsᵀ, with values ascending.
struct Spectrum {
  Vector values;
  Matrix vectors;

  explicit Spectrum(const MatrixView& symmetric);

  /// The matrix with these eigenvectors and other eigenvalues, such as an inverse or a root.
  [[nodiscard]] Matrix with_values(const Vector& other) const;
};

/// X such that matrix · X = right.
Matrix solve_positive_definite(const MatrixView& matrix, const MatrixView& right);

}  // namespace radonflow
