#include <Eigen/Cholesky>
#include <cmath>

#include "support.hpp"

namespace radonflow::tests {
namespace {

Particles random_particles(Index n, Index dim, Seed seed = 0) {
  Random random(seed);
  Particles particles{random.normal_matrix(n, dim), Vector::Constant(n, 1.0 / n), Vector(n), {}};
  particles.scores = 0.7 * random.normal_matrix(n, dim) - particles.points;
  return particles;
}

double sd(const Vector& values) {
  return std::sqrt((values.array() - values.mean()).square().mean());
}

Vector solved(const RadonFlow& flow, const Vector& p, Vector a) {
  flow.solve(
      {0, {p.data(), static_cast<size_t>(p.size())}, {a.data(), static_cast<size_t>(a.size())}});
  return a;
}

/// The frame's directions, as rows.
Matrix directions_of(Slices& slices, Index dim) {
  const Particles axes{Matrix::Identity(dim, dim), {}, {}, Matrix::Zero(dim, dim)};
  Matrix directions(dim, dim), unused(dim, dim);
  const auto record = [&](Slice slice) {
    std::copy(slice.positions.begin(), slice.positions.end(), &directions(slice.direction, 0));
  };
  slices.velocity(axes, record, unused);
  return directions;
}

TEST(Slices, ProjectAndLiftAsMatrixProductsDo) {
  on_each_instruction_set([] {
    for (const auto& [n, dim] :
         {std::pair{1, 1}, {5, 2}, {15, 3}, {17, 8}, {129, 9}, {300, 37}, {70'001, 30}}) {
      Slices slices;
      slices.use_random_frame(dim, Random(n));
      const Matrix frame = directions_of(slices, dim);
      EXPECT_TRUE(frame.lazyProduct(frame.transpose()).isIdentity(1e-12));

      const Particles particles = random_particles(n, dim);
      const auto multiply = [](Slice slice) {
        for (size_t i = 0; i < slice.values.size(); ++i) slice.values[i] *= slice.positions[i];
      };
      Matrix velocity(n, dim);
      slices.velocity(particles, multiply, velocity);
      const Matrix speeds = particles.points.lazyProduct(frame.transpose())
                                .cwiseProduct(particles.scores.lazyProduct(frame.transpose()));
      const Matrix expected = speeds.lazyProduct(frame);
      EXPECT_LT(largest_difference(velocity, expected), 1e-11) << n << " × " << dim;

      slices.use(frame);
      slices.velocity(particles, multiply, velocity);
      EXPECT_LT(largest_difference(velocity, expected), 1e-11) << n << " × " << dim;
    }
  });
}

TEST(Slices, FramesMixTheCoordinates) {
  Slices slices;
  slices.use_random_frame(200, Random(1));
  // Fourth powers sum to 3/(d + 2) for a uniform direction, and to 1 for an axis.
  EXPECT_LT(directions_of(slices, 200).array().pow(4).rowwise().sum().mean(), 0.03);
}

/// N and D at `at`, by the double loop.
std::pair<double, double> kernel_sums(const Kernel& kernel, const Vector& p, const Vector& a,
                                      double at) {
  const double b = kernel.bandwidth.value_or(NAN);
  const bool is_laplace = kernel.family == Kernel::Family::laplace;
  double numerator = 0, density = 0;
  for (Index j = 0; j < p.size(); ++j) {
    const double r = (at - p[j]) / b;
    const double k = std::exp(is_laplace ? -std::abs(r) : -r * r / 2);
    numerator += k * a[j] + k * (is_laplace ? (r > 0) - (r < 0) : r) / b;
    density += k;
  }
  return {numerator, density};
}

void expect_kernel_formulas(const Kernel& kernel, const Vector& p, const Vector& a,
                            double tolerance) {
  const Vector wasserstein = solved(RadonWasserstein(kernel), p, a);
  const Vector stein = solved(RadonStein(kernel), p, a);
  for (Index i = 0; i < p.size(); ++i) {
    const auto [numerator, density] = kernel_sums(kernel, p, a, p[i]);
    EXPECT_NEAR(wasserstein[i], numerator / (density + 0.02), tolerance) << i << " of " << p.size();
    EXPECT_NEAR(stein[i], numerator / p.size(), tolerance) << i << " of " << p.size();
  }
}

TEST(KernelRadonFlows, MatchTheDoubleLoop) {
  on_each_instruction_set([] {
    for (const Index n : {1, 2, 7, 33, 250}) {
      const Particles particles = random_particles(n, 1, n);
      Vector p = particles.points.col(0);
      const Vector a = particles.scores.col(0);
      for (int variant = 0; variant < 2; ++variant) {
        expect_kernel_formulas(LaplaceKernel(0.4), p, a, 1e-11);
        expect_kernel_formulas(GaussianKernel(0.4), p, a, 0.03);  // binned at an eighth of b
        p[n / 2] = p[n / 3];
        p[0] = 1e12;
      }
    }
  });
}

TEST(KernelRadonFlows, MatchTheDoubleLoopOnASliceThatThreadsShare) {
  const Particles particles = random_particles(70'003, 1);
  const Vector p = particles.points.col(0), a = particles.scores.col(0);
  const GaussianKernel kernel(0.4);
  const auto solve = [&] { return solved(RadonWasserstein(kernel), p, a); };
  const Vector u = solve();
  EXPECT_EQ(u, on_threads(1, solve));
  for (Index i = 2; i < p.size(); i += 1000) {
    const auto [numerator, density] = kernel_sums(kernel, p, a, p[i]);
    EXPECT_NEAR(u[i], numerator / (density + 0.02), 0.003) << i;
  }
}

TEST(KernelRadonFlows, RegularizedFormMatchesQuadrature) {
  const Particles particles = random_particles(40, 1);
  const Vector p = particles.points.col(0);
  const Vector a = particles.scores.col(0);
  for (const Kernel& kernel : {Kernel(GaussianKernel(0.5)), Kernel(LaplaceKernel(0.5))}) {
    const Vector u = solved(RegularizedRadonWasserstein(kernel), p, a);
    for (Index i = 0; i < p.size(); ++i) {
      double total = 0, mass = 0;
      for (int node = -600; node < 600; ++node) {
        const double offset = 0.01 * (node + 0.5);
        const auto [numerator, density] = kernel_sums(kernel, p, a, p[i] + offset);
        const double weight = kernel_sums(kernel, Vector::Zero(1), Vector::Zero(1), offset).second;
        total += weight * numerator / (density + 0.02);
        mass += weight;
      }
      EXPECT_NEAR(u[i], total / mass, 0.015);
    }
  }
}

/// The value and slope of the k-th quadratic B-spline on 8 cells of [−3, 3], continued linearly.
std::pair<double, double> spline(Index k, double z) {
  const double inside = std::clamp(z, -3.0, 3.0);
  const double r = (inside + 3) / 0.75 - (k - 0.5);
  const double outer = std::max(0.0, 1.5 - std::abs(r));
  const double value = std::abs(r) < 0.5 ? 0.75 - r * r : outer * outer / 2;
  const double slope = (std::abs(r) < 0.5 ? -2 * r : -std::copysign(outer, r)) / 0.75;
  return {value + slope * (z - inside), slope};
}

TEST(RadonSobolev, MatchesTheDenseSplineSolve) {
  on_each_instruction_set([] {
    for (const Index n : {2, 3, 7, 8, 9, 31, 32, 33, 500, 40'001}) {
      const Particles particles = random_particles(n, 1, n);
      const Vector p = 1e3 + particles.points.col(0).array().cube();  // with tails beyond the cells
      const Vector a = particles.scores.col(0);
      const Vector z = (p.array() - p.mean()) / sd(p);
      Eigen::MatrixXd values(n, 10), slopes(n, 10), curvature = Eigen::MatrixXd::Zero(8, 10);
      for (Index k = 0; k < 10; ++k) {
        for (Index i = 0; i < n; ++i) {
          std::tie(values(i, k), slopes(i, k)) = spline(k, z[i]);
        }
        if (k < 8) curvature.row(k).segment(k, 3) << 1, -2, 1;
      }
      const Eigen::MatrixXd h = values.transpose() * values + slopes.transpose() * slopes +
                                curvature.transpose() * curvature / std::pow(0.75, 3);
      const Eigen::VectorXd g = values.transpose() * a * sd(p) + slopes.colwise().sum().transpose();
      const double virial = -((p.array() - p.mean()) * a.array()).mean();
      const double stiffness = std::pow(sd(p) * sd(a), 2) / std::max(1.0, virial);
      const Vector expected = values * h.llt().solve(g) * sd(p) / std::max(1.0, stiffness);
      EXPECT_LT((solved(RadonSobolev(), p, a) - expected).cwiseAbs().maxCoeff(), 1e-9) << n;
    }
  });
}

}  // namespace
}  // namespace radonflow::tests
