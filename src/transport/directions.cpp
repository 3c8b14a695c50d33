#include "transport/directions.hpp"

#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "transport/problem.hpp"

namespace radonflow::transport {

Matrix unit_directions(const MatrixView& given, Index dim) {
  require_points("directions", given);
  require(given.cols() == dim, "directions must have shape (m, ", dim, "), not (", given.rows(),
          ", ", given.cols(), ")");
  Matrix directions(given.rows(), dim);
  for (Index k = 0; k < given.rows(); ++k) {
    const double square = given.row(k).squaredNorm();
    if (is_in_range(square)) {
      directions.row(k) = given.row(k) * (1 / std::sqrt(square));
      continue;
    }
    const double largest = given.row(k).cwiseAbs().maxCoeff();
    require(largest > 0, "directions has a zero vector in row ", k);
    directions.row(k) = given.row(k) / largest;
    directions.row(k).normalize();
  }
  return directions;
}

Matrix random_directions(Index count, Index dim, Seed seed) {
  require(count > 0, "n_directions must be at least 1, not ", count);
  if (dim == 1) return Matrix::Ones(1, 1);
  require_memory(8.0 * count * (dim + 2), text("n_directions = ", count));
  Matrix directions(count, dim);
  // Not the seed's first stream, which may have drawn the points themselves.
  const Random random = Random(seed).stream(0xd12ec7);
  backend::parallel_for(count, [&](Index k) {
    random.stream(k).fill_normal(directions.row(k).data(), dim);
    directions.row(k).normalize();
  });
  return directions;
}

Vector projected_sds(const targets::Gaussian& gaussian, const MatrixView& directions) {
  const Matrix& axes = gaussian.axes();
  const Matrix turned = axes.size() > 0 ? backend::product(directions, axes) : Matrix(directions);
  return turned.cwiseAbs2().lazyProduct(gaussian.variances()).cwiseSqrt();
}

}  // namespace radonflow::transport
