// What the solvers of `thin` and `quantize` share.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "radonflow/solver.hpp"

namespace radonflow::compression {

/// A compression is short and depends only on its arguments. So a snapshot holds nothing but a
/// count of steps, and restoring takes them again. Under another release or instruction set the
/// same count may reach another stage, so the run goes on from the points that restoring came to.
class Compression : public Solver {
 public:
  void step(State& state) final;
  void persist(Archive& archive) final;

 protected:
  explicit Compression(std::string method) : method_(std::move(method)) {}

  /// Does the work of `step`. It leaves the weights, which are equal, and the method's name.
  virtual void advance(State& state) = 0;

 private:
  std::string method_;
  Index steps_ = 0;
  std::optional<State> replayed_;  // the state that restoring came to, until the next step
};

/// Adds what is known before a compression starts to its state.
struct Preamble {
  Index n_gradients = 0;
  std::string doubt{};  ///< if there is one, the run ends as not converged, with this message
};
std::unique_ptr<Solver> with_preamble(Preamble preamble, std::unique_ptr<Solver> solver);

void require_method(std::string_view method, std::initializer_list<std::string_view> known);

/// Refuses an n above the number of positive weights.
void require_enough_rows(Index n, const Vector& weights);

}  // namespace radonflow::compression
