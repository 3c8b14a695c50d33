#include "core/linear_algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "backend/threads.hpp"

namespace radonflow {

using backend::multiply;
using backend::transposed;

Spectrum::Spectrum(const MatrixView& symmetric) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(symmetric);
  values = solver.eigenvalues();
  vectors = solver.eigenvectors();
}

Matrix Spectrum::with_values(const Vector& other) const {
  const Matrix scaled = vectors * other.asDiagonal();
  return backend::product(scaled, transposed(vectors));
}

// The sweep operator (Goodnight, 1979), a block of pivots at a time. Sweeping them all leaves minus
// the inverse, and each sweep's update is made of the next columns of the factor.
std::optional<Cholesky> Cholesky::of(const MatrixView& symmetric) {
  const Index n = symmetric.rows(), block = std::clamp<Index>(n / 512 * 32, 32, 128);
  Cholesky result{large_matrix(n, n), large_matrix(n, n)};
  Matrix& swept = result.inverse;  // negated, and only its lower half
  backend::scale_rows(symmetric, Vector::Constant(n, -1), swept);
  for (Index k = 0; k < n; k += block) {
    const Index size = std::min(block, n - k);
    const Eigen::LLT<Eigen::MatrixXd> pivots(-swept.block(k, k, size, size));
    result.log_determinant += 2 * pivots.matrixLLT().diagonal().array().log().sum();
    if (pivots.info() != Eigen::Success || !std::isfinite(result.log_determinant)) return {};
    const Matrix unmixing = -pivots.matrixL().solve(Eigen::MatrixXd::Identity(size, size));

    Matrix update(n, size);
    multiply(transposed(swept.block(k, 0, size, k)), transposed(unmixing), update.topRows(k));
    multiply(swept.block(k, k, n - k, size), transposed(unmixing), update.bottomRows(n - k));
    result.lower.block(0, k, k, size).setZero();
    result.lower.block(k, k, n - k, size) = update.bottomRows(n - k);
    result.lower.block(k, k, size, size) = pivots.matrixL();

    update.middleRows(k, size) = unmixing.transpose();
    swept.block(k, 0, size, k).setZero();
    swept.block(k, k, n - k, size).setZero();
    const Matrix across = update.transpose();
    backend::parallel_blocks(n, 2 * block, [&](Index first, Index rows) {
      backend::add_product(1, update.middleRows(first, rows), across.leftCols(first + rows),
                           swept.block(first, 0, rows, first + rows));
    });
  }
  backend::parallel_blocks(n, 32, [&](Index first, Index rows) {
    backend::transpose(swept.block(first, 0, rows, first), swept.block(0, first, first, rows));
    auto square = swept.block(first, first, rows, rows);
    square.triangularView<Eigen::StrictlyUpper>() = square.transpose();
  });
  return result;
}

}  // namespace radonflow
