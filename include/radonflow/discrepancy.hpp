// A discrepancy is a squared distance from weighted points to a fixed distribution, with its
// gradient in the points: both a measure and an objective.
#pragma once

#include <memory>

#include "radonflow/pair_sums.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

/// In each method `weights` sum to 1, and nothing is checked for NaN: see measures.hpp for that.
class Discrepancy {
 public:
  virtual ~Discrepancy() = default;

  /// The squared distance, less `constant()`.
  [[nodiscard]] virtual double value(const MatrixView& points, const VectorView& weights) const = 0;

  /// Returns the same, and writes its gradient in the points.
  virtual double value_and_gradient(const MatrixView& points, const VectorView& weights,
                                    MatrixSpan gradient) const = 0;

  /// The part that does not depend on the points. Against m points it costs O(m²), and a descent
  /// can do without it.
  [[nodiscard]] virtual double constant() const { return 0; }
};

/// The function x ↦ ∫k(x, y) dπ(y) of a distribution π.
class KernelMean {
 public:
  virtual ~KernelMean() = default;

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] virtual Vector values(const MatrixView& points) const = 0;
  [[nodiscard]] virtual Field field(const MatrixView& points) const = 0;
  /// ∬k dπ dπ
  [[nodiscard]] virtual double total() const = 0;

 protected:
  explicit KernelMean(const Kernel& kernel) : kernel_(kernel) {}

 private:
  Kernel kernel_;
};

/// Of weighted points. A kernel without a bandwidth takes their `typical_distance`.
std::shared_ptr<const KernelMean> kernel_mean(const Kernel& kernel, const MatrixView& points,
                                              const VectorView& weights = Vector());

/// Whether `target` is a Gaussian, a mixture of them or the unit cube. The cube has no closed form
/// for the distance kernel.
bool has_closed_form(const Kernel& kernel, const Target& target);

/// Of such a target, exact to rounding. A kernel without a bandwidth takes the `typical_distance`
/// of a fixed set of its draws.
std::shared_ptr<const KernelMean> kernel_mean(const Kernel& kernel, const Target& target);

/// MMD² = Σ_ij w_i w_j k(x_i, x_j) − 2 Σ_i w_i ∫k(x_i, y) dπ(y) + ∬k dπ dπ.
/// With `DistanceKernel` it is the squared energy distance.
class MMD final : public Discrepancy {
 public:
  explicit MMD(std::shared_ptr<const KernelMean> mean) : mean_(std::move(mean)) {}

  [[nodiscard]] double value(const MatrixView& points, const VectorView& weights) const override;
  double value_and_gradient(const MatrixView& points, const VectorView& weights,
                            MatrixSpan gradient) const override;
  [[nodiscard]] double constant() const override { return mean_->total(); }

 private:
  std::shared_ptr<const KernelMean> mean_;
};

/// KSD² = Σ_ij w_i w_j k_π(x_i, x_j), and +∞ if a point has zero density. A value evaluates the
/// target once at each point and a gradient three times. `target` must outlive it.
class KSD final : public Discrepancy {
 public:
  /// `kernel` must be smooth and have a bandwidth.
  KSD(const Kernel& kernel, const Target& target) : kernel_(kernel), target_(target) {}

  [[nodiscard]] double value(const MatrixView& points, const VectorView& weights) const override;
  double value_and_gradient(const MatrixView& points, const VectorView& weights,
                            MatrixSpan gradient) const override;

 private:
  Kernel kernel_;
  const Target& target_;
};

/// The Hessian of the log density at each point times that row of `directions`, by a central
/// difference of scores. `length` is a distance over which the score changes smoothly.
Matrix hessian_products(const Target& target, const MatrixView& points,
                        const MatrixView& directions, double length);

}  // namespace radonflow
