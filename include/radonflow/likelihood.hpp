// Targets that have no gradient. `sample` takes them as it takes any other.
#pragma once

#include <functional>
#include <vector>

#include "radonflow/target.hpp"

namespace radonflow {

/// Throws `std::invalid_argument`, for whatever needs a score of a target that has none.
[[noreturn]] void refuse_scores();

/// A log density alone, from a function of one point that is safe to call from several threads.
class DensityTarget : public Target {
 public:
  using Function = std::function<double(const VectorView& point)>;

  DensityTarget(Index dim, Function function) : Target(dim), function_(std::move(function)) {}

  void evaluate(const MatrixView& /*points*/, VectorSpan /*log_density*/,
                MatrixSpan /*scores*/) const final {
    refuse_scores();
  }
  void evaluate_density(const MatrixView& points, VectorSpan log_density) const override;
  [[nodiscard]] bool has_score() const final { return false; }

 private:
  Function function_;
};

/// One parameter's prior, as its quantile at the level Φ(z) of a normal score z.
using Prior = std::function<double(double z)>;

Prior normal_prior(double mean, double sd);
Prior uniform_prior(double lower, double upper);
Prior log_uniform_prior(double lower, double upper);

/// A likelihood of parameters with independent priors. Its points are their normal scores, and
/// `constrain` gives the parameters.
class LikelihoodTarget final : public DensityTarget {
 public:
  LikelihoodTarget(Function log_likelihood, std::vector<Prior> priors)
      : DensityTarget(std::ssize(priors), std::move(log_likelihood)), priors_(std::move(priors)) {}

  void evaluate_density(const MatrixView& points, VectorSpan log_density) const override;
  [[nodiscard]] bool has_normal_prior() const override { return true; }
  [[nodiscard]] Matrix constrain(const MatrixView& points) const override;

 private:
  std::vector<Prior> priors_;
};

}  // namespace radonflow
