// The papers' plain Euler step, x ← x + Δt·v, with no warm-up and no whitening.
#pragma once

#include "radonflow/sample.hpp"

namespace radonflow {

class PlainFlow final : public Solver {
 public:
  PlainFlow(const Target& target, SampleOptions options)
      : target_(target), options_(std::move(options)) {}

  void step(State& state) override;
  void persist(Archive& archive) override;
  [[nodiscard]] std::string revision() const override { return "plain flow 1"; }

 private:
  void start(State& state, const Target& target);
  void move(State& state, const Target& target, Random random);
  void stop_if_settled(State& state);

  const Target& target_;
  SampleOptions options_;
  Matrix velocity_;
  double last_error_ = HUGE_VAL;
};

}  // namespace radonflow
