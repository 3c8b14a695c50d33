// What the solvers of `thin` and `quantize` share.
#pragma once

#include <initializer_list>
#include <string_view>

#include "radonflow/solver.hpp"

namespace radonflow::compression {

/// Most compressions are short and depend only on their arguments. They store no fields, and resume
/// by taking the state's count of steps again. Under another release or instruction set the same
/// count may reach another stage, so the run goes on from the points that this came to. Those that
/// may evaluate a target store their fields instead, so that no gradient is redone.
class Compression : public Solver {
 public:
  void step(State& state) final;
  void persist(Archive& /*archive*/) override {}

  /// One for all of them, since some hold others.
  [[nodiscard]] std::string revision() const override { return "compression 3"; }

 protected:
  explicit Compression(std::string method) : method_(std::move(method)) {}

  /// Does the work of `step`. It leaves the weights, which are equal, and the method's name.
  virtual void advance(State& state) = 0;

  /// False for one that overrides `persist` and `go_on_from`.
  [[nodiscard]] virtual bool resumes_by_replay() const { return true; }

 private:
  void replay(State& state);

  std::string method_;
  Index steps_ = 0;
};

/// Adds what is known before a compression starts to its state.
struct Preamble {
  Index n_gradients = 0;
  std::string doubt{};  ///< if there is one, the run ends as not converged, with this message
};
std::unique_ptr<Solver> with_preamble(Preamble preamble, std::unique_ptr<Solver> solver);

void require_method(std::string_view method, std::initializer_list<std::string_view> known);

/// Refuses columns that the draws lack, and a method that cannot balance categories.
void require_categories(const IndexVector& categories, Index dim, bool is_default);

}  // namespace radonflow::compression
