#include <gtest/gtest.h>

#include "radonflow/solver.hpp"

namespace radonflow::tests {
namespace {

/// Walks one point along a line, and remembers a second region.
class Walker final : public Solver {
 public:
  explicit Walker(std::string revision) : revision_(std::move(revision)) {}

  void step(State& state) override {
    state.points = Matrix::Constant(1, 1, ++position_);
    state.weights = Vector::Ones(1);
    state.log_evidence = {position_, 0.5};
    state.accuracy = Matrix::Ones(3, 1);
    state.shared_error = 0.25;
    if (state.steps == 3) state.stop(Status::not_converged, "walked");
  }
  void persist(Archive& archive) override { archive(revision_, position_); }
  [[nodiscard]] std::string revision() const override { return revision_; }
  [[nodiscard]] Particles regions() const override {
    return {Matrix{{position_}, {100}}, Vector::Constant(2, 0.5), {}, {}};
  }
  void go_on_from(const Particles& regions) override { position_ = regions.points.sum(); }

 private:
  std::string revision_;
  double position_ = 0;
};

Run walk(const std::string& revision) { return Run(std::make_unique<Walker>(revision)); }

Snapshot after(int steps) {
  Run run = walk("walker 1");
  while (steps-- > 0) run.step();
  return run.snapshot();
}

TEST(Snapshot, TheSameRevisionRestoresItsFields) {
  auto run = walk("walker 1");
  EXPECT_TRUE(run.restore(after(2)));
  EXPECT_EQ(run.finish().points(0, 0), 4);
  EXPECT_EQ(run.state().message, "walked");
}

TEST(Snapshot, AnotherRevisionGoesOnFromTheRegionsAndSaysSo) {
  auto run = walk("walker 2");
  EXPECT_FALSE(run.restore(after(2)));
  EXPECT_EQ(run.finish().points(0, 0), 104);
  EXPECT_NE(run.state().message.find("another version"), std::string::npos);
}

TEST(Snapshot, AFinishedRunIsRestoredAsItEnded) {
  auto run = walk("walker 2");
  EXPECT_TRUE(run.restore(after(4)));
  const Result result = run.finish();
  EXPECT_EQ(result.status, Status::not_converged);
  EXPECT_EQ(result.message, "walked");
  EXPECT_EQ(result.log_evidence.value_or(Estimate{}).value, 4);
  EXPECT_EQ(result.accuracy, Matrix::Ones(3, 1));
  EXPECT_EQ(result.shared_error, 0.25);
}

}  // namespace
}  // namespace radonflow::tests
