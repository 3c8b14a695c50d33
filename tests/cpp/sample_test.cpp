#include "core/particles.hpp"
#include "support.hpp"

namespace radonflow::tests {
namespace {

targets::GaussianMixture two_modes() {
  return targets::GaussianMixture({{Vector::Constant(3, -4), 1.0}, {Vector::Constant(3, 5), 0.3}});
}

TEST(Sample, GetsAGaussiansMomentsOnEachInstructionSet) {
  const targets::Gaussian target(Vector::Constant(7, 3), 4.0);
  on_each_instruction_set([&] {
    const Result fit = sample(target, {.n_particles = 257});
    EXPECT_TRUE(fit.converged());
    const Matrix z = (fit.points.array() - 3) / 2;
    EXPECT_LT(z.colwise().mean().cwiseAbs().maxCoeff(), 0.01);
    EXPECT_LT((z.array().square().colwise().mean() - 1).abs().maxCoeff(), 0.03);
    EXPECT_NEAR(z.array().pow(4).mean(), 3, 0.25);
  });
}

TEST(Sample, GivesTheSameBitsOnAnyThreads) {
  const targets::Funnel funnel(40);
  const auto points = [&] { return sample(funnel, {.n_particles = 700}).points; };
  EXPECT_EQ(on_threads(1, points), on_threads(2, points));
}

TEST(Sample, ResumesFromAnyStepWithTheSameBits) {
  const targets::Funnel funnel(3);
  const targets::GaussianMixture mixture = two_modes();
  for (const Target* target : std::initializer_list<const Target*>{&funnel, &mixture}) {
    const SampleOptions options{.n_particles = 100};
    auto run = start_sampling(*target, options);
    while (run.step()) {
      auto fresh = start_sampling(*target, options);
      fresh.restore(run.snapshot());
      run = std::move(fresh);
    }
    const Result expected = sample(*target, options);
    EXPECT_EQ(run.state().points, expected.points);
    EXPECT_EQ(run.state().n_gradients, expected.n_gradients);
  }
}

TEST(Sample, StopsWhenTheCallbackSaysSo) {
  const Result fit = sample(two_modes(), {}, [](const State& state) { return state.steps < 5; });
  EXPECT_EQ(fit.status, Status::interrupted);
  EXPECT_EQ(fit.steps, 5);
}

}  // namespace
}  // namespace radonflow::tests
