// The default sampler for a target that has no score. A step either evaluates one batch or works on
// what the batches gave, so a call that throws loses no other batch.
#pragma once

#include "radonflow/sample.hpp"
#include "sampler/density_stages.hpp"

namespace radonflow {

class DensitySampler final : public Solver {
 public:
  DensitySampler(const Target& target, SampleOptions options);

  void step(State& state) override;

  /// Throws if a step was cut short anywhere but in the target.
  void persist(Archive& archive) override;
  [[nodiscard]] std::string revision() const override { return "density sampler 2"; }
  void go_on_from(const Particles& regions) override;

 private:
  void evaluate_batch(State& state);
  void digest(State& state, const DensityTask& task, Random random);
  [[nodiscard]] Path first_path(const Calls& marks) const;
  void finish(State& state, const DensityTask& task, Random random);

  const Target& target_;
  Seed seed_;
  Settings settings_;
  Index spare_;
  AnnealingPlan plan_;

  DensityStages stages_;
  bool has_started_ = false, is_half_way_ = false;
  Calls asked_;     // its log densities are those that are known so far
  Calls repeated_;  // the last rows of it, as they were when first evaluated
  Index noise_checks_ = 0;
};

}  // namespace radonflow
