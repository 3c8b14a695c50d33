#include <numeric>

#include "base/normal.hpp"
#include "core/linear_algebra.hpp"
#include "core/particles.hpp"
#include "maps/map.hpp"
#include "maps/marginal_law.hpp"
#include "maps/tails.hpp"
#include "support.hpp"

namespace radonflow::tests {
namespace {

/// θ_j ~ N(μ, τ²), each seen as j with unit noise. μ and log τ are N(0, 1). The order is θ, μ, log
/// τ.
FunctionTarget hierarchy(Index groups) {
  return {
      groups + 2, [groups](const VectorView& x, VectorSpan score) {
        const double mean = x[groups], log_scale = x[groups + 1];
        const Eigen::ArrayXd z = (x.head(groups).array() - mean) * std::exp(-log_scale);
        const Eigen::ArrayXd error =
            Eigen::ArrayXd::LinSpaced(groups, -1, 1) - x.head(groups).array();
        score << error - z * std::exp(-log_scale), z.sum() * std::exp(-log_scale) - mean,
            z.square().sum() - groups - log_scale;
        return -(z.square().sum() + error.square().sum() + mean * mean + log_scale * log_scale) /
                   2 -
               groups * log_scale;
      }};
}

Particles prior_draws(const Target& target, Index count, Random random) {
  Matrix x = random.normal_matrix(count, target.dim());
  const Index groups = target.dim() - 2;
  for (auto row : x.rowwise())
    row.head(groups) =
        row[groups] + row.head(groups).array() / std::sqrt(1 + std::exp(-2 * row[groups + 1]));
  return evaluated(target, x);
}

Map triangular_map(const Target& target, Particles draws) {
  const auto families = find_families(target, draws, 20);
  return Map({}, Triangular::fit(draws, families, 60, {}));
}

/// Round trips, and the scores and the determinant against differences.
void expect_a_bijection(const Map& map, const Target& target, const Particles& draws) {
  on_each_instruction_set([&] {
    for (const Index count : {1, 7, 77}) {
      std::vector<Index> rows(count);
      std::iota(rows.begin(), rows.end(), 0);
      const Particles x = rows_of(draws, rows), z = map.from_target(x), back = map.to_target(z);
      EXPECT_TRUE(back.points.isApprox(x.points, 1e-8));
      EXPECT_TRUE(back.scores.isApprox(x.scores, 1e-7));
      EXPECT_TRUE(back.log_density.isApprox(x.log_density, 1e-8));
      EXPECT_LT(largest_difference(evaluated(TargetIn(map, target), z.points).scores, z.scores),
                1e-6);
    }
    const Particles z = map.from_target(rows_of(draws, {0, 1, 2}));
    EXPECT_NO_THROW(check_gradient(TargetIn(map, target), z.points));
    const Matrix steps = 1e-5 * Matrix::Identity(target.dim(), target.dim());
    const Matrix jacobian = (map.points_to_target(steps.rowwise() + z.points.row(0)) -
                             map.points_to_target((-steps).rowwise() + z.points.row(0))) /
                            2e-5;
    const Spectrum squares(jacobian.lazyProduct(jacobian.transpose()));
    EXPECT_NEAR(squares.values.array().log().sum() / 2, z.log_density[0] - draws.log_density[0],
                1e-4);
  });
}

TEST(Whitening, FitsAGaussianFromPointsFarAway) {
  for (const Index dim : {1, 5, 300}) {
    Random random(dim);
    const Matrix factor = random.normal_matrix(dim, std::min<Index>(dim, 5));
    const targets::Gaussian target(
        Vector::Constant(dim, 100),
        factor.lazyProduct(factor.transpose()) + Matrix::Identity(dim, dim));
    const Particles draws =
        evaluated(target, dim > 5 ? target.draw(2000, random) : random.normal_matrix(500, dim));
    Whitening whitening;
    whitening.fit(draws, false);
    whitening.recentre(whitening.way_to_the_centre(draws));
    const Matrix z = Map(whitening).points_from_target(target.draw(4000, Random(9)));
    EXPECT_LT(largest_difference(z.transpose() * z / z.rows(), Matrix::Identity(dim, dim)), 0.25)
        << dim;
  }
}

TEST(Graph, PutsGroupsBeforeTheirMeanAndTheMeanBeforeTheScale) {
  const FunctionTarget target = hierarchy(30);
  Index spent = 0;
  const auto families =
      find_families(CountedTarget(target, spent), prior_draws(target, 200, Random(0)), 20);
  EXPECT_EQ(spent, graph_cost(32));
  for (Index k = 0; k < 30; ++k) {
    std::vector<Index> parents = families[k].parents;
    std::ranges::sort(parents);
    EXPECT_EQ(parents, (std::vector<Index>{30, 31}));
  }
  EXPECT_EQ(families[30].child, 30);
  EXPECT_EQ(families[31].child, 31);
}

TEST(Triangular, StraightensAFunnelBeyondItsDraws) {
  const targets::Funnel funnel(6);
  const Particles draws = evaluated(funnel, funnel.draw(300, Random(1)));
  const Map map = triangular_map(funnel, draws);
  EXPECT_EQ(map.scales(), std::vector<Index>{0});
  EXPECT_LT(map.misfit(evaluated(funnel, funnel.draw(5000, Random(2)))), 0.1);
  expect_a_bijection(map, funnel, draws);
}

TEST(Triangular, OpensANeckFarBeyondItsDraws) {
  const FunctionTarget target = hierarchy(5);
  Particles draws = prior_draws(target, 200, Random(0));
  const Map map = triangular_map(target, draws);
  const Map refitted({}, Triangular::fit(draws, {}, 60, map.triangular()));
  Matrix deep = Random(1).normal_matrix(20, 7);
  deep.col(6).setConstant(-7);
  deep.leftCols(5) = (std::exp(-7) * deep.leftCols(5)).colwise() + deep.col(5);
  for (const Map& fitted : {map, refitted}) {
    const Particles z = fitted.from_target(evaluated(target, deep));
    EXPECT_LT((z.points + z.scores).leftCols(5).cwiseAbs().maxCoeff(), 0.1);
  }
}

TEST(Triangular, FindsTheExactConditionalsOfAHierarchy) {
  const FunctionTarget target = hierarchy(5);
  const Particles draws = prior_draws(target, 600, Random(0));
  const Map map = triangular_map(target, draws);
  const Particles z = map.from_target(prior_draws(target, 600, Random(1)));
  EXPECT_LT((z.points + z.scores).leftCols(6).array().square().mean(), 0.02);
  expect_a_bijection(map, target, draws);
}

TEST(Triangular, StraightensACurvedChainInEitherOrder) {
  for (const Index first : {0, 2}) {
    const Index last = 2 - first;
    const FunctionTarget chain(3, [=](const VectorView& x, VectorSpan score) {
      const double a = x[1] - x[first] * x[first], b = x[last] - x[1] * x[1];
      score[first] = 20 * a * x[first] - x[first];
      score[1] = 20 * b * x[1] - 10 * a;
      score[last] = -10 * b;
      return -x[first] * x[first] / 2 - 5 * (a * a + b * b);
    });
    Matrix x = Random(3).normal_matrix(400, 3);
    x.col(1) = x.col(first).cwiseAbs2() + x.col(1) / std::sqrt(10);
    x.col(last) = x.col(1).cwiseAbs2() + x.col(last) / std::sqrt(10);
    const Particles draws = evaluated(chain, x);
    const Map map = triangular_map(chain, draws);
    EXPECT_LT(map.misfit(draws), 0.1) << first;
    expect_a_bijection(map, chain, draws);
  }
}

// The logarithm of an exponential variable, whose mass below y is 1 − exp(−exp y).
TEST(Tails, ComeFromNoisyScoresEvenWhereNoValueLies) {
  const Vector values = Vector::LinSpaced(500, -3, 2);
  const Vector scores = 1 - values.array().exp() + 0.3 * Random(0).normal_matrix(500, 1).array();
  const NormalScores law = normal_scores(ScoreCurve(values, scores));
  for (Index k = 0; k < law.z.size(); ++k)
    EXPECT_NEAR(law.z[k], normal_quantile(-std::expm1(-std::exp(law.values[k]))), 0.3);
  EXPECT_LT(law.values[0], -4);
  EXPECT_TRUE(fit_tails(values, scores, 0.004));
  EXPECT_FALSE(fit_tails(values, scores - (1 - values.array().exp()).matrix() - values, 0.004));
}

TEST(Radial, TamesAMultivariateCauchy) {
  const targets::StudentT target(8, 1);
  const Particles draws = evaluated(target, target.draw(1000, Random(0)));
  Whitening whitening;
  fit_elliptical(whitening, draws);
  const Map map(whitening, {}, Radial::fit(Map(whitening).from_target(draws)));
  const Vector radii = map.points_from_target(target.draw(4000, Random(1))).rowwise().squaredNorm();
  EXPECT_NEAR(radii.mean(), 8, 0.8);
  EXPECT_LT(radii.maxCoeff(), 45);
  expect_a_bijection(map, target, draws);
}

}  // namespace
}  // namespace radonflow::tests
