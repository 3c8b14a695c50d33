// What the solvers of `quantize` work on, and the solvers themselves.
#pragma once

#include <memory>
#include <utility>

#include "quantize/compression.hpp"
#include "quantize/draws.hpp"
#include "radonflow/discrepancy.hpp"
#include "radonflow/quantize.hpp"
#include "radonflow/targets.hpp"
#include "solvers/lbfgs.hpp"

namespace radonflow::compression {

/// A target in scaled coordinates, which counts its evaluations.
class ScaledTarget final : public Target {
 public:
  ScaledTarget(const Target& inner, Scaling scaling)
      : Target(inner.dim()), inner_(inner), scaling_(std::move(scaling)) {}

  void evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const override;

  /// The points evaluated since the last call.
  Index take_count() { return std::exchange(count_, 0); }

 private:
  const Target& inner_;
  Scaling scaling_;
  mutable Index count_ = 0;
};

/// n points to place. Everything but `options` and `fixed` is in scaled coordinates.
struct Placement {
  QuantizeOptions options;
  Index n;
  Scaling scaling;
  Kernel kernel;
  Matrix pool;  ///< draws that stand for the distribution
  Vector pool_weights;
  Matrix fixed;  ///< the first points, which do not move
  Matrix start{};
  double length = 0;  ///< a distance over which both the kernel and the distribution change

  bool is_exact = false;  ///< whether the method needs the pool only to start

  // Each is there only for the methods that use it.
  std::shared_ptr<const KernelMean> mean{};
  std::shared_ptr<ScaledTarget> target{};
  std::optional<targets::Gaussian> gaussian{};
  std::optional<double> constant{};  ///< that of the discrepancy, where it is already known

  /// The support's bounding box in the draws' units, as two rows. Empty if there are no bounds.
  Matrix box{};

  /// The nearest points within the box.
  [[nodiscard]] Matrix confined(const MatrixView& points) const;

  /// Puts scaled points in the state. The first `unmoved` are those of `options.init`, if any.
  void publish(const MatrixView& points, Index unmoved, State& state) const;
};

/// An objective of the nearest points within the task's box, which must outlive it.
Lbfgs::Objective confined(const Placement& task, Lbfgs::Objective objective);

/// Coincident points feel the same forces for ever, so all but one of them get a nudge.
void separate(Matrix& points, const Matrix& pool, Random random);

/// L-BFGS on the MMD, the energy distance or the KSD.
std::unique_ptr<Solver> descent(Placement placement);

std::unique_ptr<Solver> mmd_flow(Placement placement);
std::unique_ptr<Solver> sliced_wasserstein_flow(Placement placement);

/// Kernel herding or Stein points.
std::unique_ptr<Solver> greedy_points(Placement placement);

}  // namespace radonflow::compression
