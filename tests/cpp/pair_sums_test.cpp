#include <cmath>

#include "support.hpp"

namespace radonflow::tests {
namespace {

template <class Formula>
Matrix plain_matrix(const Matrix& x, const Matrix& y, const Formula& of_distance) {
  return Matrix::NullaryExpr(x.rows(), y.rows(), [&](Index i, Index j) {
    return of_distance((x.row(i) - y.row(j)).norm());
  });
}

TEST(PairSums, MatchThePlainSumsAroundTileEdges) {
  on_each_instruction_set([] {
    Random random(1);
    const LaplaceKernel kernel(2);
    for (const Index n : {1, 31, 32, 33, 64, 97, 800}) {
      const Matrix x = random.normal_matrix(n, 3), y = random.normal_matrix(n / 2 + 1, 3);
      const PointSet xs(x), ys(y);
      for (const auto& [points, set] : {std::pair{&x, &xs}, {&y, &ys}}) {
        const Matrix k = plain_matrix(x, *points, [](double r) { return std::exp(-r / 2); });
        const Matrix values = random.normal_matrix(points->rows(), 1 + n % 11);
        EXPECT_LT(largest_difference(kernel_matrix(kernel, xs, *set), k), 1e-15);
        EXPECT_LT(
            largest_difference(kernel_product(kernel, xs, *set, values), k.lazyProduct(values)),
            1e-12);
      }
    }
  });
}

TEST(PairSums, KeepRelativeAccuracyFarIntoTheTails) {
  on_each_instruction_set([] {
    const Matrix origin = Matrix::Zero(1, 1);
    const Matrix y = Vector::LinSpaced(37 * 128 + 1, 0, 37);  // each square is exact
    const auto relative_error = [&](const Kernel& kernel, const auto& formula) {
      const Matrix k = kernel_matrix(kernel, PointSet(origin), PointSet(y));
      return (k.array() / plain_matrix(origin, y, formula).array() - 1).abs().maxCoeff();
    };
    EXPECT_LT(relative_error(GaussianKernel(1), [](double r) { return std::exp(-r * r / 2); }),
              700 * 0x1p-52);  // as from the last bit of the bandwidth
    EXPECT_LT(relative_error(IMQKernel(1), [](double r) { return 1 / std::sqrt(1 + r * r); }),
              1e-15);
    EXPECT_LT(
        relative_error(IMQKernel(1, 0.25), [](double r) { return std::pow(1 + r * r, -0.25); }),
        2e-15);
  });
}

/// SVGD, as a user would write it.
class OwnFlow final : public Flow {
 public:
  [[nodiscard]] std::string name() const override { return "own"; }

  void velocity(const Particles& particles, FlowStep /*step*/, MatrixSpan velocity) override {
    const PointSet x(particles.points);
    const GaussianKernel kernel(0.8);
    velocity = kernel_product(kernel, x, x, particles.scores) / x.size() -
               kernel_field(kernel, x, x, particles.weights).gradients;
  }
};

TEST(OwnFlow, RunsInTheSameLoopAsTheLibrarys) {
  const targets::Banana target(2);
  SampleOptions options;
  options.n_particles = 200;
  options.method = std::make_shared<OwnFlow>();
  const Result own = sample(target, options);
  options.method = std::make_shared<SVGD>(GaussianKernel(0.8));
  EXPECT_EQ(own.method, "own");
  EXPECT_TRUE(own.converged());
  EXPECT_LT(largest_difference(own.points, sample(target, options).points), 1e-8);
}

}  // namespace
}  // namespace radonflow::tests
