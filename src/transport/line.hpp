// Transport on a line, where the optimal plan matches equal quantiles. The classes hold buffers for
// many projections of the same sets, so use one of each on each thread.
#pragma once

#include "backend/buffer.hpp"
#include "backend/panels.hpp"
#include "transport/problem.hpp"

namespace radonflow::transport {

/// The sorted projections of one weighted set, on a batch of directions at a time.
class Slices {
 public:
  Slices(const backend::Panels& points, const std::vector<Mass>& masses, bool equal, Index batch);

  void project(const MatrixView& directions);

  /// The projections on one direction of the batch, ascending. Updates `levels`.
  const double* sorted(Index direction);

  /// The mass up to and including each rank.
  std::vector<Mass> levels;

 private:
  const backend::Panels& points_;
  const std::vector<Mass>& masses_;
  bool equal_, is_sorted_ = false;
  backend::Buffer projections_, sorted_;
  IndexVector order_;
};

/// W_p between projections of two sets.
class PointsOnLine {
 public:
  PointsOnLine(Slices x, Slices y, const Masses& masses, double p);
  void distances(const MatrixView& directions, VectorSpan result);

 private:
  void couple();

  Slices x_, y_;
  const Masses& masses_;
  double p_;
  // The plan: shares_[k] moves from rank x_ranks_[k] to rank y_ranks_[k]. With no moves, each rank
  // goes to the same rank.
  Index moves_ = 0;
  IndexVector x_ranks_, y_ranks_;
  Vector shares_, from_, to_;
};

/// W_p from projections of one set to the laws N(0, sd²).
class NormalOnLine {
 public:
  NormalOnLine(Slices x, const Masses& masses, double p);
  void distances(const MatrixView& directions, const VectorView& sds, VectorSpan result);

 private:
  void find_cells();
  [[nodiscard]] double cost(const VectorView& sorted, double sd) const;

  Slices x_;
  const Masses& masses_;
  double p_;
  // Rank i holds shares_[i], and takes the standard normal law from edges_[i] to edges_[i + 1].
  Vector shares_, edges_, densities_;
};

}  // namespace radonflow::transport
