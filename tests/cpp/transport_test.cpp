#include <algorithm>
#include <cmath>

#include "backend/panels.hpp"
#include "support.hpp"

namespace radonflow::tests {
namespace {

TEST(Panels, MatchThePlainLoops) {
  using backend::Pairing;
  on_each_instruction_set([] {
    Random random(1);
    for (const Index count : {1, 15, 16, 17, 50}) {
      const Matrix rows = random.normal_matrix(count % 7 + 3, count % 5 + 1);
      const Matrix points = random.normal_matrix(count, rows.cols());
      const backend::Panels panels(points);
      Matrix dots(rows.rows(), panels.padded_count());
      Matrix squares = dots, volumes = dots;
      panels.pair(Pairing::dot, rows, dots);
      panels.pair(Pairing::squared_distance, rows, squares);
      panels.pair(Pairing::common_volume, rows, volumes);
      for (Index i = 0; i < rows.rows(); ++i) {
        for (Index j = 0; j < count; ++j) {
          EXPECT_NEAR(dots(i, j), rows.row(i).dot(points.row(j)), 1e-13);
          EXPECT_NEAR(squares(i, j), (rows.row(i) - points.row(j)).squaredNorm(), 1e-13);
          EXPECT_NEAR(volumes(i, j), rows.row(i).cwiseMin(points.row(j)).prod(), 1e-13);
        }
      }
    }
  });
}

TEST(SlicedWasserstein, MatchesSortedProjections) {
  Random random(2);
  for (const Index count : {1, 9, 511, 513}) {
    const Matrix x = random.normal_matrix(count, 3), y = random.normal_matrix(count, 3);
    const Matrix directions = random.normal_matrix(7, 3).rowwise().normalized();
    for (const double p : {1.0, 2.0, 2.5, 3.0}) {
      double total = 0;
      for (const auto& direction : directions.rowwise()) {
        Vector a = x.lazyProduct(direction.transpose()), b = y.lazyProduct(direction.transpose());
        std::sort(a.begin(), a.end());
        std::sort(b.begin(), b.end());
        for (Index i = 0; i < count; ++i) total += std::pow(std::abs(a[i] - b[i]), p);
      }
      on_each_instruction_set([&] {
        EXPECT_NEAR(sliced_wasserstein(x, y, {.p = p, .directions = directions}),
                    std::pow(total / (7.0 * count), 1 / p), 1e-12);
      });
    }
  }
}

TEST(OptimalTransport, ProvesItsPlanOnEachInstructionSet) {
  Random random(3);
  const Matrix x = random.normal_matrix(233, 2), y = random.normal_matrix(97, 2);
  const Vector weights = random.normal_matrix(233, 1).cwiseAbs();
  for (const double p : {1.0, 2.0, 3.0}) {
    on_each_instruction_set([&] {
      const auto solve = [&] { return optimal_transport(x, y, {.p = p, .x_weights = weights}); };
      const Transport plan = solve();
      double least = 0;
      for (Index i = 0; i < x.rows(); ++i) {
        for (Index j = 0; j < y.rows(); ++j) {
          const double cost = std::pow((x.row(i) - y.row(j)).norm(), p);
          least = std::min(least, cost - plan.x_potentials[i] - plan.y_potentials[j]);
        }
      }
      EXPECT_GT(least, -1e-12);
      EXPECT_NEAR(weights.dot(plan.x_potentials) / weights.sum() + plan.y_potentials.mean(),
                  std::pow(plan.distance, p), 1e-11);
      EXPECT_TRUE(on_threads(1, solve).masses == plan.masses);
    });
  }
}

}  // namespace
}  // namespace radonflow::tests
