// Warnock (1972): D² = 3^−d − 2 Σ_i w_i Π_k (1 − x_ik²)/2 + Σ_ij w_i w_j Π_k (1 − max(x_ik, x_jk)).
#include <cmath>

#include "backend/panels.hpp"
#include "backend/threads.hpp"
#include "radonflow/uniformity.hpp"
#include "uniformity/cube.hpp"

namespace radonflow {

double l2_star_discrepancy(const MatrixView& x, const Vector& x_weights) {
  require_in_cube(x);
  const Matrix rest = 1 - x.array();
  const backend::Panels panels(rest);
  const Index padded = panels.padded_count();
  Vector weights = Vector::Zero(padded);
  weights.head(x.rows()) = normalised_weights("x_weights", x_weights, x.rows());

  // The three terms nearly cancel, so they are put together point by point.
  constexpr Index block = backend::Panels::width, tile = 16 * block;
  const double corner = std::pow(3.0, -static_cast<double>(x.cols()));
  Vector terms(x.rows());
  backend::parallel_blocks(x.rows(), block, [&](Index first, Index size) {
    Matrix volumes(size, tile);
    Vector sums = Vector::Zero(size);
    for (Index j = first; j < padded;) {  // the block itself, then twice the points after it
      auto part = volumes.leftCols(j == first ? block : std::min(tile, padded - j));
      panels.pair(backend::Pairing::common_volume, rest.middleRows(first, size), part, j);
      sums.noalias() += (j == first ? 1 : 2) * (part * weights.segment(j, part.cols()));
      j += part.cols();
    }
    for (Index i = first; i < first + size; ++i) {
      const double to_cube = ((1 - x.row(i).array().square()) / 2).prod();
      terms[i] = weights[i] * (corner - 2 * to_cube + sums[i - first]);
    }
  });
  return std::sqrt(std::max(0.0, static_cast<double>(terms.cast<long double>().sum())));
}

}  // namespace radonflow
