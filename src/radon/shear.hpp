// Projection of a grid by shearing. Take its lines along the axis a that is nearest to θ. On each,
// θ·x rises in equal steps of θ_a cells, so all lines add up to one profile with that step, each
// shifted by its own amount. The profile is Joseph's (1982) ray sum, found with no gather.
#pragma once

#include "radonflow/radon.hpp"

namespace radonflow::radon {

using Direction = Eigen::Ref<const Eigen::RowVectorXd>;

/// The rows of `directions` whose largest component is along `axis`.
std::vector<Index> nearest_to(Index axis, const Matrix& directions);

class Shear {
 public:
  Shear(const Shape& shape, Index axis);

  /// Entry k of a profile is the sum of the cells near θ·x = (k − (size − 1)/2) · θ_a.
  [[nodiscard]] Index profile_size() const { return length_ + 2 * margin_; }
  [[nodiscard]] Index n_lines() const { return centres_.rows(); }

  /// The lines of a grid as rows, with a zero at each end.
  [[nodiscard]] Matrix lines(const Vector& values) const;
  [[nodiscard]] Vector profile(const Matrix& lines, const Direction& direction) const;

  /// The adjoint: adds each profile, along its direction, to `count` lines of a grid.
  void spread(const Matrix& profiles, const Matrix& directions, Index first, Index count,
              Vector& values) const;

 private:
  [[nodiscard]] Index first_cell(Index line) const {
    return line / stride_ * stride_ * length_ + line % stride_;
  }
  /// Where a line starts in the profile, as a whole number and a fraction.
  [[nodiscard]] std::pair<Index, double> start(Index line, const Direction& direction) const;

  Index axis_, length_, stride_ = 1, margin_ = 1;
  Matrix centres_;  // of the lines, in cells from the origin
};

}  // namespace radonflow::radon
