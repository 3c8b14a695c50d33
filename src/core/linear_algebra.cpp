#include "core/linear_algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "backend/products.hpp"

namespace radonflow {

Spectrum::Spectrum(const MatrixView& symmetric) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(symmetric);
  values = solver.eigenvalues();
  vectors = solver.eigenvectors();
}

Matrix Spectrum::with_values(const Vector& other) const {
  const Matrix scaled = vectors * other.asDiagonal();
  return backend::product(scaled, backend::transposed(vectors));
}

Matrix solve_positive_definite(const MatrixView& matrix, const MatrixView& right) {
  return Eigen::LLT<Eigen::MatrixXd>(matrix).solve(Eigen::MatrixXd(right));
}

}  // namespace radonflow
