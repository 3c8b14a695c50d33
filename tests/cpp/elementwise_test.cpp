#include "backend/elementwise.hpp"

#include <cmath>

#include "support.hpp"

namespace radonflow::tests {
namespace {

/// The largest relative error over values from `low` to `high`, both near zero and far from it.
double worst_error(void (*apply)(VectorSpan), double (*exact)(double), double low, double high) {
  const Eigen::ArrayXd shares = Eigen::ArrayXd::LinSpaced(5003, 0.001, 1).pow(12);
  Vector x(2 * shares.size());
  x << low * shares, high * shares;
  Vector found = x;
  apply(found);
  return (found.array() / x.array().unaryExpr(exact) - 1).abs().maxCoeff<Eigen::PropagateNaN>();
}

TEST(Elementwise, MatchTheStandardFunctions) {
  on_each_instruction_set([] {
    EXPECT_LT(worst_error(backend::apply_exp, std::exp, -700, 700), 1e-15);
    EXPECT_LT(worst_error(backend::apply_expm1, std::expm1, -700, 700), 2e-15);
    EXPECT_LT(worst_error(backend::apply_log1p, std::log1p, -0.999, 1e20), 1e-15);

    Vector ends{{-HUGE_VAL, -800, 800, HUGE_VAL, NAN}};
    backend::apply_exp(ends);
    EXPECT_EQ(ends.head(4), (Vector{{0, 0, HUGE_VAL, HUGE_VAL}}));
    ends[0] = -1;
    backend::apply_log1p(ends);
    EXPECT_EQ(ends.head(3), (Vector{{-HUGE_VAL, 0, HUGE_VAL}}));
    EXPECT_TRUE(std::isnan(ends[4]));
  });
}

TEST(Elementwise, SumLogSigmoidsOfAnyLength) {
  on_each_instruction_set([] {
    for (const Index n : {1, 7, 9, 20'001}) {
      for (const double scale : {1e-3, 100.0}) {
        const Eigen::ArrayXd margins = scale * Random(n).normal_matrix(n, 1);
        Vector slopes = margins;
        const double expected = -(-margins).exp().log1p().sum();
        EXPECT_NEAR(backend::sum_log_sigmoids(slopes), expected, 1e-14 * (n - expected));
        EXPECT_LT((slopes.array() * (1 + margins.exp()) - 1).abs().maxCoeff(), 1e-14);
      }
    }
  });
}

TEST(Elementwise, RampVariatesAreFlatThenQuadraticThenLinear) {
  on_each_instruction_set([] {
    const Vector positions{{-5, 1, 2, 3, 7}}, slopes = Vector::Constant(5, 10);
    Vector variates(5);
    backend::ramp_variates(positions.data(), slopes.data(), 5, 1, 2, variates.data());
    EXPECT_EQ(variates, (Vector{{0, 0, 3, 11, 51}}));
  });
}

TEST(Normals, HaveTheRightTailsAndAreIndependent) {
  constexpr Index n = 1 << 20;
  const Eigen::ArrayXd z = Random(5).normal_matrix(n, 1);
  for (double cut = -4; cut <= 4; cut += 0.25) {
    const double chance = std::erfc(-cut / std::sqrt(2)) / 2;
    EXPECT_NEAR((z < cut).count(), n * chance, 4 * std::sqrt(n * chance * (1 - chance))) << cut;
  }
  const Eigen::ArrayXd excess = (z.square() - 1) / std::sqrt(2);
  for (const Index lag : {1, 8, 16, 4096}) {
    EXPECT_LT(std::abs((z.head(n - lag) * z.tail(n - lag)).sum()), 4 * std::sqrt(n)) << lag;
    EXPECT_LT(std::abs((excess.head(n - lag) * excess.tail(n - lag)).sum()), 4 * std::sqrt(n));
  }
}

TEST(Normals, AreOneSequenceAtAnyLengthAndInstructionSet) {
  const Matrix all = Random(1).normal_matrix(50'000, 1);
  on_each_instruction_set([&] {
    for (const Index n : {1, 5, 9, 16, 17, 40'003}) {
      Random random(1);
      EXPECT_LT(largest_difference(random.normal_matrix(n, 1), all.topRows(n)), 1e-14);
      EXPECT_NEAR(random.normal(), all((n + 15) / 16 * 16, 0), 1e-14);
    }
  });
}

}  // namespace
}  // namespace radonflow::tests
