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

TEST(PairSums, KeepEveryDistanceAccurateInManyDimensions) {
  on_each_instruction_set([] {
    for (const Index dim : {15, 31, 32, 125}) {
      Random random(dim);
      Matrix x = random.normal_matrix(450, dim).array() + 1e6;
      x.row(300) = x.row(100);
      x.row(301) = x.row(200).array() + 1e-7;
      x.row(302).array() += 1e9;
      const Matrix y = x.bottomRows(401);
      const PointSet xs(x), ys(y);
      for (const auto& [points, set] :
           {std::pair<const Matrix*, const PointSet*>{&x, &xs}, {&y, &ys}}) {
        const Matrix exact = plain_matrix(x, *points, [](double r) { return -r; });
        const Matrix found = kernel_matrix(DistanceKernel(), xs, *set);
        EXPECT_TRUE(((found - exact).array().abs() <= -3e-14 * exact.array()).all()) << dim;

        const Vector weights = random.normal_matrix(points->rows(), 1);
        const Matrix k = (exact.array().square() / (-2.0 * dim)).exp();
        const Vector sums = kernel_sums(GaussianKernel(std::sqrt(dim)), xs, *set, weights);
        EXPECT_LT(largest_difference(sums, k.lazyProduct(weights)), 1e-12) << dim;
      }
    }
  });
}

TEST(PairSums, MeetEveryPairOnceAtAnySize) {
  for (const Index n : {127, 129, 1025, 2050, 5000}) {
    const PointSet x(Vector::LinSpaced(n, 1, n));
    const Eigen::ArrayXd i = Eigen::ArrayXd::LinSpaced(n, 1, n);
    const Vector exact = -(i * (i - 1) + (n - i) * (n - i + 1)) / 2;
    EXPECT_LT(largest_difference(kernel_sums(DistanceKernel(), x, x, Vector::Ones(n)), exact),
              1e-6);
    EXPECT_NEAR(kernel_total(DistanceKernel(), x, Vector::Ones(n)), exact.sum(), 1e-3);
  }
}

TEST(EnergyDistance, IsTheSameOnALineAndInAPlane) {
  for (const auto& [n, m] : {std::pair<Index, Index>{2, 2}, {3, 200}, {17'001, 500}}) {
    Random random(n);
    Matrix x = Matrix::Zero(n, 2), y = Matrix::Zero(m, 2);
    x.col(0) = (8 * random.normal_matrix(n, 1)).array().round();  // with ties
    y.col(0) = (9 * random.normal_matrix(m, 1)).array().round();
    const MeasureOptions options{.y_weights = random.normal_matrix(m, 1).cwiseAbs()};
    EXPECT_NEAR(energy_distance(x.col(0), y.col(0), options), energy_distance(x, y, options),
                1e-11);
    EXPECT_NEAR(energy_squared_unbiased(y.col(0), x.col(0)), energy_squared_unbiased(y, x), 1e-11);
  }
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
