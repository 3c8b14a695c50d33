// Matrix decompositions, kept in one place because they are slow to compile.
#pragma once

#include <optional>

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

/// A positive definite matrix as lower · lowerᵀ, with its inverse. Only its lower half is read.
struct Cholesky {
  Matrix lower, inverse;
  double log_determinant = 0;

  /// Nothing if the matrix is not positive definite.
  static std::optional<Cholesky> of(const MatrixView& symmetric);
};

}  // namespace radonflow
