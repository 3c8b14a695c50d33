#include "core/particles.hpp"
#include "core/statistics.hpp"
#include "sampler/stages.hpp"
#include "support.hpp"

namespace radonflow::tests {
namespace {

Chart chart_at(const Target& target, double centre, double scale) {
  Region region;
  region.affine =
      Whitening(Vector::Constant(target.dim(), centre), Vector::Constant(target.dim(), scale));
  region.map = Map(region.affine);
  region.chains =
      evaluated(target, region.map.points_to_target(Random(0).normal_matrix(16, target.dim())));
  region.is_mixed = true;
  return Chart(std::move(region));
}

/// Its integral is √(2π)³ (1 + 1/8), and the mode at 5 holds a ninth of that.
FunctionTarget two_modes() {
  return {3, [](const VectorView& x, VectorSpan score) {
            const Vector a = x.array() + 4, b = (x.array() - 5) / 0.5;
            const double first = -a.squaredNorm() / 2, second = -b.squaredNorm() / 2;
            const double share = 1 / (1 + std::exp(second - first));
            score = -share * a - (1 - share) * b / 0.5;
            return std::max(first, second) + std::log1p(std::exp(-std::abs(first - second)));
          }};
}

TEST(Search, ASketchOfAGaussianHillGivesItsMass) {
  const FunctionTarget target = two_modes();
  const Atlas known{{chart_at(target, -4, 1)}};
  const Whitening& shape = known.charts[0].region.affine;
  const Sketch other = sketch(target, {.point = Vector::Constant(3, 5.1)}, shape, known, Random(1));
  EXPECT_EQ(other.verdict, Sketch::Verdict::hill);
  EXPECT_NEAR(other.chart.log_mass - known.charts[0].log_mass, std::log(0.125), 0.01);
  const Sketch same = sketch(target, {.point = Vector::Constant(3, -3)}, shape, known, Random(1));
  EXPECT_EQ(same.verdict, Sketch::Verdict::known);
}

TEST(Search, ATourGivesTheTrueSharesFromAWrongAtlas) {
  const FunctionTarget target = two_modes();
  Found found;
  found.atlas.charts = {chart_at(target, -3.7, 1.3), chart_at(target, 5.1, 0.4)};
  found.atlas.charts[1].log_mass += 2;
  found.summits = Matrix{{-4, -4, -4}, {5, 5, 5}};
  Tour tour(found, 512, Random(0));
  const Index spent = 0;
  double share = 0, squares = 0;
  for (Index step = 0; step < 220; ++step) {
    const Random random = Random(1).stream(step);
    tour.glide(target, Budget(spent, 10'000), false, random.stream(0));
    tour.hop(target, random.stream(1));
    tour.flip(target, step % 3, random.stream(2));
    if (step < 20) continue;
    const auto x = tour.chains().points.col(0).array();
    share += (x > 1).cast<double>().mean() / 200;
    squares += (x > 1).select(4 * (x - 5).square(), (x + 4).square()).mean() / 200;
  }
  EXPECT_NEAR(share, 1.0 / 9, 0.006);
  EXPECT_NEAR(squares, 1, 0.025);
}

TEST(Search, WhatExactChartsLeaveOverIsTheOtherMode) {
  const FunctionTarget target = two_modes();
  Atlas known{{chart_at(target, -4.01, 1.005)}};
  make_exact(known.charts[0], target, Random(0));
  // The second mode has e⁻¹⁷ of the first's density at 1.7, and e⁻²⁰² at −1.
  const Particles left = known.deflated(evaluated(target, Matrix{{1.7, 1.7, 1.7}, {-1, -1, -1}}));
  EXPECT_NEAR(left.log_density[0], -6 * 3.3 * 3.3, 1e-3);
  EXPECT_NEAR(left.scores(0, 1), 4 * 3.3, 1e-2);
  EXPECT_EQ(left.log_density[1], -HUGE_VAL);
}

TEST(Search, ASymmetrySharesEachPointOutAmongItsImages) {
  const Matrix swap{{0, 1}, {1, 0}}, cycle{{0, 1}, {-1, -1}};  // the second is not orthogonal
  const Vector centre{{1, 0.3}}, widths{{0.5, 2}};
  const Symmetry group = *Symmetry().with(swap, centre, widths)->with(cycle, centre, widths);
  EXPECT_EQ(group.order(), 6);
  EXPECT_FALSE(group.with(swap, centre, widths));
  EXPECT_FALSE(Symmetry().with(2 * swap, centre, widths));
  const Matrix images = group.images(Vector{{0.2, -0.7}}, 6, Random(0));
  EXPECT_NEAR(group.log_shares(images).array().exp().sum(), 1, 1e-12);
  const Matrix folded = group.folded(images);
  EXPECT_LT((folded.rowwise() - folded.row(0)).norm(), 1e-12);

  const FunctionTarget invariant(2, [](const VectorView& x, VectorSpan score) {
    score << -2 * x[0] + x[1], -2 * x[1] + x[0];
    return x[0] * x[1] - x.squaredNorm();
  });
  const Particles moved = group.unfold(evaluated(invariant, images), Random(1));
  EXPECT_LT((moved.scores - evaluated(invariant, moved.points).scores).norm(), 1e-12);
}

TEST(Search, AGroupIsWholeWhateverTheWidths) {
  const Matrix swap{{0, 1, 0}, {1, 0, 0}, {0, 0, 1}}, cycle{{0, 1, 0}, {0, 0, 1}, {1, 0, 0}};
  const Vector centre{{4, -4, 0}};
  for (Index seed = 0; seed < 500; ++seed) {
    const Vector widths = (0.3 * Random(seed).normal_matrix(1, 3)).row(0).array().exp();
    ASSERT_EQ(Symmetry().with(cycle, centre, widths)->with(swap, centre, widths)->order(), 6);
  }
}

TEST(Search, ACascadeIsExactForAChainOfWells) {
  const auto site = [](double x) { return -8 * std::pow(x * x - 1, 2) + 0.3 * x; };
  const FunctionTarget wells(2, [&](const VectorView& x, VectorSpan score) {
    score = -32 * x.array() * (x.array().square() - 1) + 0.3 + 0.8 * x.reverse().array();
    return site(x[0]) + site(x[1]) + 0.8 * x[0] * x[1];
  });
  double integral = 0;
  for (const double a : Vector::LinSpaced(201, -2, 2)) {
    for (const double b : Vector::LinSpaced(201, -2, 2))
      integral += std::exp(site(a) + site(b) + 0.8 * a * b) * 0.02 * 0.02;
  }
  const Matrix corners{{-1.4, -1.4}, {1.4, 1.4}};
  const Cascade cascade({}, evaluated(wells, smeared(corners, smeared_points, Random(0))));
  const Particles draws = evaluated(wells, cascade.drawn(Random(1).normal_matrix(4000, 2)));
  const Vector ratios = draws.log_density - cascade.log_density(draws.points);
  EXPECT_LT(variance(ratios), 0.002);
  EXPECT_NEAR(ratios.array().exp().mean(), integral, 0.003 * integral);
}

TEST(Search, TemperingEndsInTheBestOfVeryManyWells) {
  const FunctionTarget wells(24, [](const VectorView& point, VectorSpan score) {
    const auto x = point.array();
    score = -80 * x * (x.square() - 1) + 10;
    return (-20 * (x.square() - 1).square() + 10 * x).sum();
  });
  Tempering tempering(Vector::Zero(24), Vector::Constant(24, 2), 256);
  const Index spent = 0;
  for (Index step = 0; tempering.step(wells, Budget(spent, 10'000), Random(0).stream(step));)
    ++step;
  EXPECT_GT(tempering.particles().points.minCoeff(), 0);
}

TEST(Search, NoStageOverrunsItsBudget) {
  const FunctionTarget modes = two_modes();
  const targets::UniformCube cube(4);
  const Settings settings({.n_particles = 128, .evidence = true});
  for (const Target* given : std::initializer_list<const Target*>{&modes, &cube}) {
    for (const Index limit : {600, 3000, 10'000, 40'000}) {
      Index spent = 0;
      const CountedTarget target(*given, spent);
      const Matrix starts = 0.5 + 0.1 * Random(0).normal_matrix(16, target.dim()).array();
      Stages stages(evaluated(target, starts), Matrix(), settings, true);
      for (Index step = 0; !stages.step(target, settings, Budget(spent, limit), Random(step));)
        ++step;
      EXPECT_LE(spent, limit);
    }
  }
}

TEST(Search, ItSaysSoIfTheBudgetLeavesAMarkUnvisited) {
  const FunctionTarget modes = two_modes();
  Index spent = 0;
  const CountedTarget target(modes, spent);
  const Region first = chart_at(modes, -4, 1).region;
  Search search(target, first, first.chains.points, Matrix::Constant(1, 3, 5), 1e-3);
  std::optional<Found> found;
  for (Index step = 0; !found; ++step)
    found = search.step(target, Budget(spent, 100), Random(step));
  EXPECT_EQ(found->finding.doubt, Doubt::unfinished_search);
}

}  // namespace
}  // namespace radonflow::tests
