// The coordinates in which a compression takes its distances.
#pragma once

#include <optional>

#include "radonflow/kernel.hpp"

namespace radonflow::compression {

class Scaling {
 public:
  /// Leaves points as they are.
  explicit Scaling(Index dim);

  /// Takes each column to mean zero and mean absolute deviation one, or a constant one to zero.
  /// `weights` sum to 1.
  Scaling(const MatrixView& points, const VectorView& weights);

  /// Standardises if told to, and by default unless the kernel has a bandwidth.
  static Scaling chosen(std::optional<bool> standardize, const std::optional<Kernel>& kernel,
                        const MatrixView& points, const VectorView& weights);

  [[nodiscard]] Matrix apply(const MatrixView& points) const;
  [[nodiscard]] Matrix undo(const MatrixView& scaled) const;
  [[nodiscard]] Matrix apply_to_scores(const MatrixView& scores) const;

  /// Some of the rows. If they are standardised they are also rounded to single precision, so that
  /// a change of units leaves the same bits, and breaks ties the same way.
  [[nodiscard]] Matrix apply(const MatrixView& points,
                             const Eigen::Ref<const IndexVector>& rows) const;

  [[nodiscard]] bool is_identity() const { return is_identity_; }
  [[nodiscard]] const Vector& centre() const { return centre_; }
  [[nodiscard]] const Vector& scales() const { return scales_; }
  [[nodiscard]] const Vector& inverse_scales() const { return inverse_scales_; }

 private:
  Vector centre_, scales_, inverse_scales_;
  bool is_identity_;
};

}  // namespace radonflow::compression
