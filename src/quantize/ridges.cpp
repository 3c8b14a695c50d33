#include "quantize/ridges.hpp"

#include <cmath>

#include "backend/products.hpp"
#include "balancing/joint_law.hpp"
#include "core/linear_algebra.hpp"

namespace radonflow::compression {
namespace {

constexpr Index most_columns_to_correlate = 512;  // the cost is cubic
constexpr double narrow_variance = 0.01;          // an eigenvalue of the correlation matrix

struct Correlation {
  Vector sd, unexplained;  // the share of each column's variance that the others leave
  Matrix narrow;           // eigenvectors

  Correlation(const MatrixView& points, const Vector& weights) {
    const Vector mean = points.transpose() * weights;
    Matrix matrix = balancing::second_moments(points.rowwise() - mean.transpose(), weights);
    sd = matrix.diagonal().cwiseSqrt();
    for (double& value : sd) value = value > 1e-9 ? value : 1;
    matrix.array() /= (sd * sd.transpose()).array();
    matrix.diagonal().setOnes();  // a constant lies on no ridge
    const Spectrum spectrum(matrix);
    unexplained = (spectrum.vectors.cwiseAbs2() * spectrum.values.cwiseMax(1e-12).cwiseInverse())
                      .cwiseInverse();
    narrow = spectrum.vectors.leftCols((spectrum.values.array() < narrow_variance).count());
  }

  [[nodiscard]] bool is_on_ridge(Index j) const { return narrow.row(j).squaredNorm() > 1e-4; }
};

}  // namespace

Ridges::Ridges(const Draws& draws, const Shortlist& pool, Coordinates& coordinates)
    : leeway(Vector::Constant(draws.values.cols(), INFINITY)) {
  const Index dim = draws.values.cols();
  auto& columns = coordinates.columns;
  for (const auto& column : columns) is_held.push_back(column.is_counted);
  if (dim > most_columns_to_correlate) return;

  const Correlation straight(draws.scaling.apply(draws.values, pool.rows), pool.weights);
  bool is_crooked = false, has_blends = false;
  for (Index j = 0; j < dim; ++j) is_crooked |= straight.is_on_ridge(j) && columns[j].is_crowded;
  for (Index j = 0; j < dim; ++j) {
    if (straight.is_on_ridge(j) && is_crooked) is_held[j] = true;
    if (straight.is_on_ridge(j) && !is_crooked) columns[j].blend = 0;
    if (columns[j].blend == 0 && straight.unexplained[j] < 0.1) {
      leeway[j] = 0.3 * straight.sd[j] * std::sqrt(straight.unexplained[j]);
    }
    has_blends |= !is_held[j] && columns[j].blend > 0;
  }
  if (has_blends) {  // a ridge that shows only in blended coordinates is curved
    const Correlation bent(coordinates.points(draws.values, pool.rows).leftCols(dim), pool.weights);
    for (Index j = 0; j < dim; ++j) {
      if (bent.is_on_ridge(j) && !straight.is_on_ridge(j)) is_held[j] = true;
    }
  }
  if (straight.narrow.cols() == 0 || is_crooked) return;
  const Matrix skew = straight.sd.cwiseInverse().asDiagonal() * straight.narrow;
  const Spectrum overlap(backend::product(backend::transposed(skew), skew));
  normals = backend::product(skew, overlap.with_values(overlap.values.cwiseSqrt().cwiseInverse()));
}

void Ridges::restrain(MatrixSpan gradient) const {
  if (normals.size() > 0) {
    gradient -= backend::product(backend::product(gradient, normals), backend::transposed(normals));
  }
  for (Index j = 0; j < gradient.cols(); ++j) {
    if (is_held[j]) gradient.col(j).setZero();
  }
}

}  // namespace radonflow::compression
