// The self-tuning sampler: warm up, flow from well-chosen rows of the pool, and check the flow
// against the pool. With no method named it runs the Radon–Sobolev flow, and returns those rows
// where they are the better answer.
#pragma once

#include "radonflow/sample.hpp"
#include "sampler/polish.hpp"
#include "sampler/stages.hpp"
#include "solvers/tuned_flow.hpp"

namespace radonflow {

class Sampler final : public Solver {
 public:
  Sampler(const Target& target, SampleOptions options);

  /// A named flow needs no warm-up if it has a start for each particle.
  static bool warms_up(const SampleOptions& options);

  /// The smallest `max_gradients` that buys any answer.
  static Index least_gradients(const SampleOptions& options);

  void step(State& state) override;
  void persist(Archive& archive) override;
  [[nodiscard]] std::string revision() const override { return "sampler 3"; }
  [[nodiscard]] Particles regions() const override;
  void go_on_from(const Particles& regions) override;

 private:
  enum class Stage { starting, warming_up, flowing };

  void start(State& state, const Target& target, Random random);
  void warm_up(State& state, const Target& target, Random random);
  void start_flow(State& state, Pool pool, Random random);
  void polish(State& state, const Target& target, Random random);
  void flow(State& state, const Target& target, Random random);
  void give_up(State& state, const Finding& finding);
  void add_findings(State& state) const;
  void conclude(State& state, const Target& target);
  void fall_back(State& state, const std::string& reason, Random random);

  const Target& target_;
  SampleOptions options_;
  Settings settings_;
  bool may_fall_back_, warms_up_;
  Index cap_, warm_up_cap_;

  Stage stage_ = Stage::starting;
  Index next_look_ = 0;  // for a flat direction, in gradients
  Stages stages_;
  Polish polish_;   // the default
  TunedFlow flow_;  // a named one
  Pool pool_;
};

}  // namespace radonflow
