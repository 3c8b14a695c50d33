#include <numbers>

#include "importance/walkers.hpp"
#include "importance/weights.hpp"
#include "support.hpp"

namespace radonflow::tests {
namespace {

/// Two curved, skewed clouds, one of them across the ends of the first coordinate's range.
Proposal awkward_proposal() {
  Random random(0);
  Matrix points = random.normal_matrix(3000, 2);
  for (Index i = 0; i < points.rows(); ++i) {
    const double z = points(i, 0);
    points(i, 1) =
        0.2 * z * z + 0.1 * std::exp(0.3 * points(i, 1) + 0.2 * z) - (i % 3 == 0 ? 2 : 0);
    points(i, 0) = 0.3 * z;
  }
  points = turned(points, Vector{{0.5, 0}});
  return Proposal({}, true).refitted(points, Vector::Constant(3000, 1.0 / 3000));
}

TEST(Proposal, DrawsFromItsOwnDensity) {
  const Proposal proposal = awkward_proposal();
  EXPECT_GT(proposal.size(), 1);
  constexpr Index side = 500;
  const Matrix grid = Matrix::NullaryExpr(side * side, 2, [](Index i, Index j) {
    return 12.0 * ((j == 0 ? i / side : i % side) + 0.5) / side - 6;
  });
  const Vector masses = proposal.log_density(grid).array().exp() * 144 / (side * side);
  EXPECT_NEAR(masses.sum(), 1, 0.01);
  const Matrix draws = proposal.draw(40'000, Random(1));
  const auto feature = [](const Matrix& x) -> Vector { return x.array().cos().rowwise().prod(); };
  EXPECT_NEAR(feature(draws).mean(), masses.dot(feature(grid)), 0.01);
}

// The target is the proposal with deep ripples, so rejection gives exact draws of it.
TEST(Walkers, KeepATargetThatTheProposalDoesNotFit) {
  const Proposal proposal = awkward_proposal();
  const auto ripples = [](const Matrix& x) -> Eigen::ArrayXd {
    return (3 * x.col(0) + 5 * x.col(1)).array().sin();
  };
  const auto at = [&](const Matrix& x) {
    return Calls{x, proposal.log_density(x).array() + (1 + 0.9 * ripples(x)).log()};
  };
  Random random(2);
  const Matrix draws = proposal.draw(16'000, Random(3));
  const Eigen::ArrayXd chances =
      Eigen::ArrayXd::NullaryExpr(draws.rows(), [&] { return 1.9 * random.uniform(); });
  const Calls starts = at(draws).rows(heavier_than(1 + 0.9 * ripples(draws) - chances, 0));
  const Path path{Vector::Zero(2), Vector::Ones(2)};
  Walkers walkers;
  walkers.start(starts);
  for (Seed move = 0; move < 12; ++move)
    walkers.tell(at(walkers.ask(proposal, Random(10 + move))), proposal, path, 1,
                 Random(99 + move));
  const Matrix& ends = walkers.calls().points;
  EXPECT_GT((ends - starts.points).rowwise().norm().mean(), 0.3);
  EXPECT_GT(ripples(starts.points).mean() - ripples(draws).mean(), 0.2);
  EXPECT_NEAR(ripples(ends).mean(), ripples(starts.points).mean(), 0.03);
  for (const Index j : {0, 1})
    EXPECT_NEAR(ends.col(j).array().cos().mean(), starts.points.col(j).array().cos().mean(), 0.03);
}

TEST(Weights, ShowTheIndexOfAParetoTail) {
  Random random(3);
  const Vector log_weights =
      Vector::NullaryExpr(40'000, [&] { return -0.8 * std::log(random.uniform()); });
  EXPECT_NEAR(tail_index(log_weights), 0.8, 0.1);
  EXPECT_LE(shares_of(log_weights.cwiseMin(log_cap(log_weights, 1e-3))).maxCoeff(), 1e-3);
}

TEST(Likelihood, GivesItsEvidenceAndResumesWithTheSameBits) {
  const LikelihoodTarget target(
      [](const VectorView& x) { return -x.squaredNorm() / 2; },
      {normal_prior(0, 1), uniform_prior(0, 10), log_uniform_prior(1e-5, 1e-3)});
  const SampleOptions options{.n_particles = 128, .evidence = true};
  const Result whole = on_threads(2, [&] { return sample(target, options); });
  ASSERT_TRUE(whole.converged());
  EXPECT_NEAR(whole.log_evidence.value_or(Estimate{}).value,
              std::log(std::sqrt(std::numbers::pi) / 20), 0.05);
  EXPECT_NEAR(target.constrain(whole.points).col(1).mean(), std::sqrt(2 / std::numbers::pi), 0.06);

  Snapshot snapshot = start_sampling(target, options).snapshot();
  for (bool running = true; running;) {
    radonflow::Run run = start_sampling(target, options);
    run.restore(snapshot);
    running = on_threads(1, [&] { return run.step(); });
    snapshot = run.snapshot();
  }
  EXPECT_EQ(snapshot["points"], whole.points);
}

}  // namespace
}  // namespace radonflow::tests
