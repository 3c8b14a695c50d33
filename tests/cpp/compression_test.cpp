#include <set>

#include "balancing/balanced_rows.hpp"
#include "balancing/marginals.hpp"
#include "quantize/cells.hpp"
#include "quantize/kernel_mismatch.hpp"
#include "solvers/lbfgs.hpp"
#include "support.hpp"

namespace radonflow::tests {
namespace {

using namespace balancing;
using namespace compression;

TEST(Lbfgs, FindsTheMinimumOfRosenbrocksValley) {
  Lbfgs search(
      [](const Matrix& x, Matrix& gradient) {
        const double a = 1 - x(0, 0), b = x(0, 1) - x(0, 0) * x(0, 0);
        gradient << -2 * a - 400 * b * x(0, 0), 200 * b;
        return a * a + 100 * b * b;
      },
      Matrix{{-1.2, 1.0}}, 0.1);
  for (int step = 0; step < 80 && search.step(); ++step) {
  }
  EXPECT_LT(largest_difference(search.x(), Matrix{{1.0, 1.0}}), 1e-7);
}

TEST(Lbfgs, BacksAwayFromInfinityAndStops) {
  Lbfgs search(
      [](const Matrix& x, Matrix& gradient) -> double {
        gradient(0, 0) = 1 - 1 / x(0, 0);
        return x(0, 0) > 0 ? x(0, 0) - std::log(x(0, 0)) : INFINITY;
      },
      Matrix{{5.0}}, 100);
  int steps = 0;
  while (search.step()) ASSERT_LT(++steps, 50);
  EXPECT_NEAR(search.x()(0, 0), 1, 1e-7);
}

TEST(Cells, SplitAValueThatStraddlesTwo) {
  const Cells cells(Vector{{8.0, 0.0, 99.0, 4.0}}, Vector{{0.625, 0.125, 0.0, 0.25}}, 2);
  EXPECT_EQ(cells.means(), (Vector{{4.0, 8.0}}));
  const Vector sorted = Vector::LinSpaced(11, -2, 3).array().exp();
  for (const Index n : {1, 4, 11, 30}) {
    Vector means(n);
    write_cell_means(sorted, means);
    const Vector expected = Cells(sorted, Vector::Constant(11, 1.0 / 11), n).means();
    EXPECT_LT(largest_difference(means, expected), 1e-12);
  }
}

// The cost of an exchange must be the opposite of that of undoing it, and after it a term must
// agree with one that is built afresh.
template <class Make>
void expect_consistent_costs(const Make& make) {
  constexpr Index rows = 203, n = 20, leaving = 3, entering = 150;
  IndexVector line = IndexVector::LinSpaced(rows, 0, rows - 1);
  const auto costs_of = [](Mismatch& term) {
    Costs costs = Costs::Zero(rows - n);
    term.add_entering_costs(leaving, n, costs);
    return costs;
  };
  auto term = make(line, n);
  const float forward = costs_of(term)[entering - n];
  term.exchange(leaving, entering);
  EXPECT_NEAR(costs_of(term)[entering - n], -forward, 1e-3);
  std::swap(line[leaving], line[entering]);
  auto fresh = make(line, n);
  EXPECT_LT((costs_of(term) - costs_of(fresh)).cwiseAbs().maxCoeff(), 1e-3);
}

TEST(Mismatches, KeepTheirRunningSums) {
  const Matrix draws = Random(1).normal_matrix(203, 35).array().exp();
  const Vector weights = Vector::Constant(203, 1.0 / 203);
  on_each_instruction_set([&] {
    expect_consistent_costs([&](const IndexVector& line, Index n) {
      return MarginalMismatch(draws, weights, line, n, 1.0);
    });
    expect_consistent_costs([&](const IndexVector& line, Index n) {
      return KernelMismatch(std::make_shared<PoolKernel>(DistanceKernel(), draws, weights), line,
                            n);
    });
    expect_consistent_costs([&](const IndexVector& line, Index n) {
      const auto narrow =
          std::make_shared<PoolKernel>(DistanceKernel(), draws.leftCols(5), weights);
      return KernelMismatch(narrow, line, n);
    });
  });
}

TEST(BalancedRows, MatchMomentsAndIgnoreUselessColumns) {
  Matrix draws = Random(2).normal_matrix(4000, 5);
  draws.col(1) = draws.col(1).array().exp();
  draws.col(3).setConstant(7);
  draws(5, 4) = NAN;
  for (const Index n : {1, 256, 3999, 4000}) {
    const IndexVector rows = balanced_rows(draws, Vector(), n, Random(3));
    ASSERT_EQ(std::set(rows.begin(), rows.end()).size(), n);
    for (Index j = 0; j < 3 && n > 1; ++j) {
      const Vector squares = draws.col(j).cwiseAbs2();
      const double mean = draws.col(j).mean(), sd = std::sqrt(squares.mean() - mean * mean);
      EXPECT_NEAR(draws.col(j)(rows).mean(), mean, 0.02 * sd);
      EXPECT_NEAR(squares(rows).mean() / squares.mean(), 1, 0.04);
    }
  }
}

TEST(Thin, TakesATemporaryAndReturnsItsRows) {
  const Eigen::MatrixXd column_major = Random(4).normal_matrix(500, 3);
  radonflow::Run run = start_thinning(column_major, 20);
  const Result few = run.finish();
  ASSERT_EQ(few.indices.size(), 20);
  for (Index i = 0; i < 20; ++i) EXPECT_EQ(few.points.row(i), column_major.row(few.indices[i]));
}

TEST(Thin, FinishesFromASnapshotWhoseStepsReachAnotherStage) {
  const Matrix draws = Random(5).normal_matrix(2100, 1);
  radonflow::Run longer = start_thinning(draws, 1000), in_parts = start_thinning(draws, 2090);
  for (int step = 0; step < 50; ++step) ASSERT_TRUE(longer.step());
  in_parts.restore(longer.snapshot());
  EXPECT_EQ(in_parts.finish().indices, thin(draws, 2090).indices);
}

TEST(Quantize, GoesOnFromASnapshotWithTheSameBits) {
  const targets::Gaussian target(Vector::Zero(2), 1.0);
  const QuantizeOptions options{.method = "ksd", .steps = 12};
  radonflow::Run first = start_quantizing(target, 10, options);
  radonflow::Run second = start_quantizing(target, 10, options);
  for (int step = 0; step < 5; ++step) first.step();
  second.restore(first.snapshot());
  EXPECT_EQ(second.finish().points, first.finish().points);
  EXPECT_EQ(second.state().n_gradients, first.state().n_gradients);
}

TEST(Compression, KeepsRowsAndBalancesCategories) {
  Matrix draws = Random(0).normal_matrix(1000, 2);
  for (Index i = 0; i < draws.rows(); ++i) draws(i, 1) = static_cast<double>(i % 20);
  const IndexVector keep{{7, 3}}, categories{{1}};
  const Result few = thin(draws, 40, {.keep = keep, .categories = categories});
  EXPECT_EQ(few.indices.head(2), keep);
  for (int code = 0; code < 20; ++code) EXPECT_EQ((few.points.col(1).array() == code).count(), 2);
}

TEST(Compression, AddsToADesignOfIndependentLaws) {
  const IndependentLaws laws(3, [](const Vector& levels) { return levels.cwiseSqrt(); });
  const Matrix first = quantize(laws, 20).points;
  const Matrix both = quantize(laws, 40, {.keep = first}).points;
  EXPECT_EQ(both.topRows(20), first);
  EXPECT_NEAR(both.rowwise().prod().mean(), 8.0 / 27, 5e-3);
}

}  // namespace
}  // namespace radonflow::tests
