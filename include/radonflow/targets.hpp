// The built-in targets. Their log densities are normalised, except for the logistic regression's.
#pragma once

#include <vector>

#include "radonflow/target.hpp"

namespace radonflow::targets {

/// A target that can also give exact independent draws.
class Distribution : public Target {
 public:
  using Target::Target;
  [[nodiscard]] virtual Matrix draw(Index count, Random random) const = 0;
};

class Gaussian final : public Distribution {
 public:
  /// `covariance` is d × d, or one row of d variances.
  Gaussian(Vector mean, const MatrixView& covariance);
  Gaussian(const Vector& mean, double variance);

  void evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const override;
  [[nodiscard]] Matrix draw(Index count, Random random) const override;

  [[nodiscard]] const Vector& mean() const { return mean_; }
  [[nodiscard]] Matrix covariance() const;
  [[nodiscard]] bool is_diagonal() const { return dense_ == nullptr; }

  // The covariance is axes · diag(variances) · axesᵀ. `axes` is empty when it is the identity, and
  // otherwise the first call of either takes an eigendecomposition.
  [[nodiscard]] const Vector& variances() const;
  [[nodiscard]] const Matrix& axes() const;

 private:
  class Dense;

  Vector mean_, variances_, precisions_;  // the last two only if it is diagonal
  std::shared_ptr<Dense> dense_;
  double log_normaliser_;
};

class GaussianMixture final : public Distribution {
 public:
  /// Empty `weights` are equal ones.
  explicit GaussianMixture(std::vector<Gaussian> components, const Vector& weights = {});

  void evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const override;
  [[nodiscard]] Matrix draw(Index count, Random random) const override;

  [[nodiscard]] const std::vector<Gaussian>& components() const { return components_; }
  [[nodiscard]] const Vector& weights() const { return weights_; }

 private:
  std::vector<Gaussian> components_;
  Vector weights_;
};

/// x₁ … x_{d−1} are standard normal, and x_d is N((x₁² + … + x_{d−1}² − (d − 1))/√d, 1).
class Banana final : public Distribution {
 public:
  using Distribution::Distribution;
  void evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const override;
  [[nodiscard]] Matrix draw(Index count, Random random) const override;
};

/// Neal's funnel: x₁ is N(0, 3²), and the rest are N(0, exp x₁).
class Funnel final : public Distribution {
 public:
  using Distribution::Distribution;
  void evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const override;
  [[nodiscard]] Matrix draw(Index count, Random random) const override;
};

/// The spherical multivariate Student t, with density ∝ (1 + |x|²/df)^(−(df + d)/2).
class StudentT final : public Distribution {
 public:
  StudentT(Index dim, double df);
  void evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const override;
  [[nodiscard]] Matrix draw(Index count, Random random) const override;

 private:
  double df_, log_normaliser_;
};

/// Uniform on [0, 1]^d, on its own scale: the log density is −∞ outside.
class UniformCube final : public Distribution {
 public:
  using Distribution::Distribution;
  void evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const override;
  [[nodiscard]] Matrix draw(Index count, Random random) const override;
  [[nodiscard]] Matrix starting_points(Index count, Random random) const override {
    return draw(count, random);
  }
};

/// The posterior of an intercept (first) and one slope for each feature, under N(0, prior_sd²).
class LogisticRegression final : public Target {
 public:
  /// `labels` are 0 or 1.
  LogisticRegression(const MatrixView& features, const VectorView& labels, double prior_sd = 2.5);
  void evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const override;

 private:
  Matrix signed_design_;  // row i is ±(1, features_i), positive where the label is 1
  double prior_precision_;
};

}  // namespace radonflow::targets
