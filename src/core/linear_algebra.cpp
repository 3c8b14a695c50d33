#include "core/linear_algebra.hpp"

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

}  // namespace radonflow
