#include "adaptation/settling.hpp"
#include "base/normal.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"
#include "estimates/mixing.hpp"
#include "sampler/outskirts.hpp"
#include "support.hpp"

namespace radonflow::tests {
namespace {

Ensemble advanced(const Target& target, const Matrix& starts, Tuning tuning, Ensemble::Mode mode,
                  Index transitions, const Tilts& tilts = {}) {
  Ensemble ensemble(evaluated(target, starts), tuning, mode, tilts);
  ensemble.extend(transitions, transitions * starts.rows());
  const Index spent = 0;
  for (Index step = 0; ensemble.advance(target, {spent, 1 << 30}, Random(step)); ++step) {
  }
  return ensemble;
}

Region settled(const Target& plain, const Matrix& starts, Index& spent) {
  const CountedTarget target(plain, spent);
  Settling settling(Approach(evaluated(target, starts)), {.effective_draws = 2000});
  for (Index step = 0;; ++step) {
    if (auto region = settling.step(target, {spent, 1'000'000}, Random(step))) return *region;
  }
}

TEST(Hamiltonian, DrawsAStandardGaussianAnewWithEachGradient) {
  on_each_instruction_set([] {
    const targets::Gaussian target(Vector::Zero(203), 1.0);
    const Matrix starts = target.draw(16, Random(0));
    const Ensemble ensemble =
        advanced(target, starts, {.step_size = 1.8}, Ensemble::Mode::fixed, 1);
    EXPECT_EQ(ensemble.tally().gradients, 16);
    EXPECT_GT((ensemble.chains().points - starts).rowwise().norm().minCoeff(), 10);
    EXPECT_LT(std::abs(ensemble.chains().points.cwiseProduct(starts).mean()), 0.2);
  });
}

// Without the check of the way back, chains would drain out of the neck.
TEST(Hamiltonian, KeepsAFunnelsLawThroughManyHalvings) {
  const targets::Funnel funnel(2);
  const Matrix starts = funnel.draw(40'000, Random(0));
  const Ensemble ensemble = advanced(funnel, starts, {.step_size = 0.9}, Ensemble::Mode::fixed, 8);
  EXPECT_GT(ensemble.tally().share(ensemble.tally().halved), 0.2);
  const Vector before = starts.col(0), after = ensemble.chains().points.col(0);
  EXPECT_GT((after - before).cwiseAbs().mean(), 1);
  for (const double level : {0.02, 0.1, 0.3, 0.7}) {
    const double share = (after.array() < 3 * normal_quantile(level)).cast<double>().mean();
    EXPECT_NEAR(share, level, 4 * std::sqrt(level * (1 - level) / after.size()));
  }
}

TEST(Tilts, ShiftAGaussianAtOneGradientADraw) {
  const targets::Gaussian target(Vector::Zero(3), 1.0);
  const Tilts tilts{{.coordinate = 1, .shift = -1, .odds = 1}};
  const Ensemble ensemble = advanced(target, target.draw(20'000, Random(0)), {.step_size = 1.8},
                                     Ensemble::Mode::adapting, 12, tilts);
  EXPECT_NEAR(ensemble.tally().share(ensemble.tally().tilted), 1, 0.06);
  EXPECT_LT(ensemble.tally().gradients, 12.01 * 20'000);
  EXPECT_TRUE(column_means(ensemble.chains().points).isApprox(Vector{{0, -0.5, 0}}, 0.05));
}

// The tails are far heavier than Gaussian, so chains also pass the ends of the tilts.
TEST(Tilts, LeaveTheKeptDrawsExact) {
  const targets::Gaussian target(Vector::Zero(2), 4.0);
  const Ensemble ensemble = advanced(target, target.draw(5000, Random(0)), {.step_size = 0.7},
                                     Ensemble::Mode::fixed, 4, tilts_of(Vector{{1, 0}}, 0.3));
  EXPECT_GT(ensemble.tally().tilted, ensemble.tally().trajectories);
  const Vector last = ensemble.chains().points.col(0);
  const double sd = std::sqrt(column_variances(target.draw(200'000, Random(1)))[0]);
  for (const double level : {0.02, 0.2, 0.5, 0.95}) {
    const double share = (last.array() < sd * normal_quantile(level)).cast<double>().mean();
    EXPECT_NEAR(share, level, 4 * std::sqrt(level * (1 - level) / last.size()));
  }
}

TEST(Hamiltonian, NeverSpendsMoreThanItsBudget) {
  const targets::Funnel funnel(3);
  Index spent = 0;
  const CountedTarget target(funnel, spent);
  Ensemble ensemble(evaluated(funnel, funnel.draw(16, Random(0))), {}, Ensemble::Mode::fixed);
  ensemble.extend(1000, 1000);
  while (ensemble.advance(target, {spent, 777}, Random(spent))) {
  }
  EXPECT_TRUE(ensemble.is_cut_short());
  EXPECT_GT(spent, 777 - 16);
  EXPECT_LE(spent, 777);
}

TEST(StepAdapter, ReachesItsGoalFromFarOnEitherSide) {
  for (double step : {1e-4, 1e3}) {
    StepAdapter adapter(0.2);
    Random random(0);
    for (int round = 0; round < 60; ++round)
      step *= adapter.factor(std::min(1.0, 0.2 * step * step * (0.5 + random.uniform())));
    EXPECT_NEAR(step, 1, 0.15);
  }
}

TEST(Trace, ThinsEvenlyAsItGrows) {
  Trace trace(2, 1);
  Particles chains{Matrix::Zero(2, 1), {}, Vector::Zero(2), Matrix::Zero(2, 1)};
  for (const Index transitions : {5, 17, 40}) {
    trace.reserve(transitions, 12);
    for (const Index c : {1, 0}) {
      for (Index t = chains.points(c, 0); t < transitions; ++t) {
        ++chains.points(c, 0);
        trace.add(chains, c);
      }
    }
    EXPECT_LE(trace.rows(), 12);
    EXPECT_GE(trace.rows(), 6);
    for (Index row = 0; row < trace.rows(); ++row)
      EXPECT_EQ(trace.points()(row, 0), (row / 2 + 1) * trace.spacing());
  }
}

TEST(Mixing, FindsTheOneSlowCoordinateAndADrift) {
  constexpr Index chains = 16;
  Particles draws{Random(0).normal_matrix(400 * chains, 50), {}, Vector::Zero(400 * chains), {}};
  EXPECT_LT(mixing_of(draws, chains).slowest_time, 1.5);
  auto slow = draws.points.col(7);
  for (Index i = chains; i < slow.size(); ++i) slow[i] = 0.9 * slow[i - chains] + 0.436 * slow[i];
  const Mixing mixing = mixing_of(draws, chains);  // (1 + 0.9) / (1 − 0.9) = 19
  EXPECT_GT(mixing.slowest_time, 6);
  EXPECT_LT(mixing.slowest_time, 30);
  EXPECT_LT(mixing.typical_time, 1.6);
  EXPECT_FALSE(mixing.drifting);
  draws.points.col(3) += Vector::LinSpaced(slow.size(), 0, 1);
  EXPECT_TRUE(mixing_of(draws, chains).drifting);
}

TEST(Settling, ReachesADistantGaussianInFewGradients) {
  const targets::Gaussian target(
      Vector::Constant(12, 1e4),
      Matrix(Vector::LinSpaced(12, -6, 6).array().exp().matrix().asDiagonal()));
  Index spent = 0;
  const Region region = settled(target, Random(0).normal_matrix(16, 12), spent);
  EXPECT_TRUE(region.is_mixed);
  EXPECT_TRUE(region.map.is_affine());
  EXPECT_LT(region.map.misfit(evaluated(target, target.draw(100, Random(1)))), 0.05);
  EXPECT_LT(spent, 3000);
}

TEST(Settling, LearnsAFunnelDownToItsNeck) {
  const targets::Funnel funnel(10);
  Index spent = 0;
  const Region region = settled(funnel, Random(0).normal_matrix(16, 10), spent);
  Matrix deep = Random(1).normal_matrix(50, 10) * std::exp(-5);
  deep.col(0).setConstant(-10);
  EXPECT_LT(region.map.misfit(evaluated(funnel, deep)), 0.5);
  EXPECT_GT(Map(region.affine).misfit(evaluated(funnel, deep)), 10);
  EXPECT_LT(spent, 10'000);
}

TEST(Outskirts, GiveACutOffSetItsTailsBackOnAverage) {
  constexpr Index n = 64, dim = 400;
  const Matrix draws = Random(0).normal_matrix(8 * n, dim);
  Matrix points = Random(1).normal_matrix(n, dim).cwiseMin(2.2).cwiseMax(-2.2);
  Outskirts(draws, Matrix(), n, dim, Random(2)).hold(points);
  const double expected = 2 * n * dim * normal_cdf(-3);
  EXPECT_NEAR((points.array().abs() > 3).count(), expected, 3 * std::sqrt(expected));
}

}  // namespace
}  // namespace radonflow::tests
