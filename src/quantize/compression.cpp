#include "quantize/compression.hpp"

#include <algorithm>
#include <utility>

#include "core/checks.hpp"

namespace radonflow::compression {
namespace {

class WithPreamble final : public Solver {
 public:
  WithPreamble(Preamble preamble, std::unique_ptr<Solver> solver)
      : preamble_(std::move(preamble)), solver_(std::move(solver)) {}

  void step(State& state) override {
    if (state.steps == 0) state.n_gradients = preamble_.n_gradients;
    solver_->step(state);
    if (state.status != Status::running && !preamble_.doubt.empty()) {
      state.stop(Status::not_converged, preamble_.doubt);
    }
  }

  void persist(Archive& archive) override { solver_->persist(archive); }
  [[nodiscard]] std::string revision() const override { return solver_->revision(); }
  void go_on_from(const Particles& regions) override { solver_->go_on_from(regions); }

 private:
  Preamble preamble_;
  std::unique_ptr<Solver> solver_;
};

}  // namespace

void Compression::step(State& state) {
  state.method = method_;
  if (resumes_by_replay() && steps_ != state.steps) replay(state);
  if (state.status == Status::running) advance(state);
  const Index n = state.points.rows();
  state.weights.setConstant(n, 1 / static_cast<double>(std::max<Index>(n, 1)));
  ++steps_;
}

void Compression::replay(State& state) {
  require(steps_ == 0, "a compression can be restored only before its first step");
  State replayed;
  for (; replayed.steps < state.steps; ++replayed.steps) step(replayed);
  state.points = std::move(replayed.points);
  state.indices = std::move(replayed.indices);
  state.stop(replayed.status, replayed.message);
}

std::unique_ptr<Solver> with_preamble(Preamble preamble, std::unique_ptr<Solver> solver) {
  return std::make_unique<WithPreamble>(std::move(preamble), std::move(solver));
}

void require_method(std::string_view method, std::initializer_list<std::string_view> known) {
  std::string names;
  for (const std::string_view name : known) {
    if (name == method) return;
    names += text(names.empty() ? "" : ", ", name);
  }
  require(false, "method must be one of ", names, "; not '", method, "'");
}

void require_categories(const IndexVector& categories, Index dim, bool is_default) {
  require((categories.array() >= 0 && categories.array() < dim).all(),
          "categories must be columns from 0 to ", dim - 1);
  require(categories.size() == 0 || is_default,
          "categories need the default method, with no kernel, scores or init");
}

}  // namespace radonflow::compression
