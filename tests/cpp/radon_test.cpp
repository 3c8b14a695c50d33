#include "support.hpp"

namespace radonflow::tests {
namespace {

TEST(Radon, SumsAlongAnAxisAndIsAdjointToItsDual) {
  on_each_instruction_set([] {
    Random random(1);
    for (const Index side : {1, 7, 8, 9, 33}) {
      const Matrix image = random.normal_matrix(side, 12);
      const radon::Grid grid{Eigen::Map<const Vector>(image.data(), image.size()), {side, 12}};
      const radon::Sinogram sinogram = radon::transform(grid, radon::even_directions(2, 7));
      const Index first = (sinogram.values.cols() - side) / 2;
      EXPECT_LT(largest_difference(sinogram.values.block(0, first, 1, side),
                                   image.rowwise().sum().transpose()),
                1e-13);
      radon::Sinogram other = sinogram;
      other.values = random.normal_matrix(7, other.values.cols());
      EXPECT_NEAR(sinogram.values.cwiseProduct(other.values).sum() / 7,
                  grid.values.dot(radon::dual(other, grid.shape).values), 1e-11);
    }
  });
}

TEST(Radon, MeasuresAPathInAnyLayout) {
  on_each_instruction_set([] {
    Random random(2);
    for (const Index dim : {1, 2, 7, 8, 9, 20}) {
      const Matrix wide = random.normal_matrix(26, dim + 1);
      const Matrix start = wide.topLeftCorner(13, dim), end = wide.bottomLeftCorner(13, dim);
      const Vector weights = Vector::LinSpaced(13, 0, 12) / 78;
      const double expected = std::sqrt(weights.dot((end - start).rowwise().squaredNorm()) / dim);
      EXPECT_NEAR(radon::path_length({start, end}, weights), expected, 1e-14);
      EXPECT_NEAR(radon::path_length(wide.leftCols(dim), 2, weights), expected, 1e-14);
      EXPECT_NEAR(radon::particle_metric_derivative(end - start, weights), expected, 1e-14);
    }
  });
}

TEST(Study, FindsTheRatesOfMidpointsAndOfDraws) {
  const auto midpoints = [](Index n, Seed) -> Matrix {
    return Vector::LinSpaced(n, 0.5, n - 0.5) / n;
  };
  const auto measure = [](const MatrixView& points) { return l2_star_discrepancy(points); };
  const Study found = study(midpoints, targets::UniformCube(1), measure, {.repeats = 100});
  EXPECT_NEAR(found.optimised.slope, -1, 1e-8);
  EXPECT_NEAR(found.random.slope, -0.5, 0.05);
}

}  // namespace
}  // namespace radonflow::tests
