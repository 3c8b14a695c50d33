// Sums of a kernel over all pairs of points: what every all-pairs measure and flow is written on.
// They are tiled, vectorised and threaded, take O(nd) memory, and keep their accuracy far from the
// origin and for nearly coincident points.
//
// In each, i runs over `x` and j over `y`, and the kernel must have a bandwidth. Pass one object as
// both `x` and `y` to halve the work. Weights may have either sign, and are not normalised.
#pragma once

#include <memory>

#include "radonflow/arrays.hpp"
#include "radonflow/kernel.hpp"

namespace radonflow {

namespace backend {
class PackedPoints;
}

/// A copy of points in the back end's layout. Keep it to use it in many sums.
class PointSet {
 public:
  explicit PointSet(const MatrixView& points);
  /// With the target's score at each point, for the sums of the Stein kernel.
  PointSet(const MatrixView& points, const MatrixView& scores);

  [[nodiscard]] Index size() const;
  [[nodiscard]] Index dim() const;
  [[nodiscard]] const backend::PackedPoints& packed() const { return *packed_; }

 private:
  std::shared_ptr<const backend::PackedPoints> packed_;
};

/// A function's value and gradient at each of n points.
struct Field {
  Vector values;
  Matrix gradients;
};

/// Which pairs of a set with itself a total covers.
enum class Pairs { all, distinct };

/// Σ_j w_j k(x_i, y_j)
Vector kernel_sums(const Kernel& kernel, const PointSet& x, const PointSet& y,
                   const VectorView& weights);

/// The same, with its gradient in x_i. A coincident pair adds nothing to the gradient.
Field kernel_field(const Kernel& kernel, const PointSet& x, const PointSet& y,
                   const VectorView& weights);

/// Σ_j k(x_i, y_j) v_j, for the rows v_j of `values`.
Matrix kernel_product(const Kernel& kernel, const PointSet& x, const PointSet& y,
                      const MatrixView& values);

/// Σ_ij w_i w_j k(x_i, x_j)
double kernel_total(const Kernel& kernel, const PointSet& x, const VectorView& weights,
                    Pairs pairs = Pairs::all);

/// Every k(x_i, y_j), which takes memory for each.
Matrix kernel_matrix(const Kernel& kernel, const PointSet& x, const PointSet& y);

/// Σ_j w_j [k(x_i, x_j) s_j + ∇_{x_j} k(x_i, x_j)], the velocity of SVGD.
Matrix stein_velocity(const Kernel& kernel, const MatrixView& points, const MatrixView& scores,
                      const VectorView& weights);

// The Stein kernel of a smooth k and a score s is
//   k_π(x, y) = k s(x)·s(y) + s(x)·∇_y k + s(y)·∇_x k + ∇_x·∇_y k.
// Its sums take point sets that have scores.

/// Σ_j w_j k_π(x_i, y_j)
Vector stein_sums(const Kernel& kernel, const PointSet& x, const PointSet& y,
                  const VectorView& weights);

/// Sums of k_π with their partial derivatives in the point x_i and in its score. The whole gradient
/// is by_point + H·by_score, where H is the Hessian of the log density at x_i.
struct SteinField {
  Vector values;
  Matrix by_point, by_score;
};
SteinField stein_field(const Kernel& kernel, const PointSet& x, const PointSet& y,
                       const VectorView& weights);

/// Σ_ij w_i w_j k_π(x_i, x_j)
double stein_total(const Kernel& kernel, const PointSet& x, const VectorView& weights,
                   Pairs pairs = Pairs::all);

/// k_π(x_i, x_i), which is |s_i|² plus a constant.
Vector stein_diagonal(const Kernel& kernel, const MatrixView& scores);

}  // namespace radonflow
