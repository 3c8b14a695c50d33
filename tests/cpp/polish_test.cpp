#include <gtest/gtest.h>

#include "core/particles.hpp"
#include "core/statistics.hpp"
#include "radonflow/targets.hpp"
#include "sampler/audit.hpp"
#include "sampler/moment_goals.hpp"

namespace radonflow::tests {
namespace {

constexpr Index n = 512, dim = 12;

Matrix columns_of(const Matrix& points) {
  Matrix columns(points.rows(), dim + 1);
  columns << points, -points.rowwise().squaredNorm() / 2;
  return columns;
}

Harvest normal_harvest() {
  Harvest harvest;
  harvest.draws = {Random(0).normal_matrix(8 * n, dim), Vector::Constant(8 * n, 0.125 / n), {}, {}};
  harvest.columns = columns_of(harvest.draws.points);
  harvest.reference = Reference(harvest.columns, Matrix());
  return harvest;
}

TEST(Audit, MendsIndependentDrawsWithFewExchanges) {
  const Harvest harvest = normal_harvest();
  const Matrix points = Random(1).normal_matrix(n, dim);
  const auto chosen = Audit(harvest).choose(columns_of(points), {}, Random(2));
  ASSERT_TRUE(chosen);
  EXPECT_LT((chosen->array() >= n).count(), n / 3);
  Matrix all = points;
  append_rows(all, harvest.draws.points);
  const Vector errors = column_means(all(*chosen, Eigen::indexing::all));
  EXPECT_LT(errors.squaredNorm() / dim, 0.4 / n);
}

TEST(Audit, RejectsWhatOnlyTheJointLawShows) {
  const Harvest harvest = normal_harvest();
  const Matrix points = Random(1).normal_matrix(n, dim);
  const Matrix shell = std::sqrt(dim) * points.rowwise().normalized();
  Matrix tied = points;
  tied.rightCols(dim / 2) = points.leftCols(dim / 2);
  EXPECT_FALSE(Audit(harvest).choose(columns_of(shell), {}, Random(2)));
  EXPECT_FALSE(Audit(harvest).choose(columns_of(tied), {}, Random(2)));
}

TEST(Audit, TellsALostParticleFromARareOne) {
  const Harvest harvest = normal_harvest();
  Matrix points = Matrix::Ones(2, dim);
  points.col(0) << 4.5, 24;
  const Matrix columns = columns_of(points);
  EXPECT_FALSE(Audit(harvest).is_lost(columns.row(0)));
  EXPECT_TRUE(Audit(harvest).is_lost(columns.row(1)));
}

TEST(MomentGoals, AreExactForAGaussianThatIsNotQuiteWhite) {
  const Vector mean = Vector::LinSpaced(dim, -0.2, 0.2);
  const targets::Gaussian target(mean, Matrix(Matrix::Constant(1, dim, 1.2)));
  const Particles draws = evaluated(target, target.draw(8 * n, Random(0)));
  const MomentGoals goals(draws, {}, n);
  Matrix points = Random(1).normal_matrix(n, dim);
  for (int round = 0; round < 5; ++round) goals.approach(points, {});
  const Matrix offsets = centred(points);
  EXPECT_LT((column_means(points) - mean).cwiseAbs().maxCoeff(), 0.003);
  EXPECT_LT((offsets.transpose() * offsets / n - 1.2 * Matrix::Identity(dim, dim)).norm(), 0.02);
}

}  // namespace
}  // namespace radonflow::tests
