// The array types of the whole interface. A set of n points in d dimensions is an n × d matrix.
#pragma once

#include <Eigen/Core>

namespace radonflow {

using Index = Eigen::Index;

// DontAlign makes Eigen use plain malloc, so that arrays can pass between this library and a
// program that was compiled for another instruction set.
using Matrix =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor | Eigen::DontAlign>;
using Vector = Eigen::Matrix<double, Eigen::Dynamic, 1, Eigen::DontAlign>;
using IndexVector = Eigen::Matrix<Index, Eigen::Dynamic, 1, Eigen::DontAlign>;

/// Read-only arguments. Each row is contiguous, and rows lie `outerStride()` apart.
using MatrixView = Eigen::Ref<const Matrix>;
using VectorView = Eigen::Ref<const Vector>;

/// Outputs that the caller has already sized.
using MatrixSpan = Eigen::Ref<Matrix>;
using VectorSpan = Eigen::Ref<Vector>;

/// An uninitialised matrix. A large one asks for huge pages, which are much faster to touch first.
Matrix large_matrix(Index rows, Index cols);

}  // namespace radonflow
