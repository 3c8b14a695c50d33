// Transport on a line, where the optimal plan matches equal quantiles. The classes hold buffers for
// many projections of the same sets, so use one of each on each thread.
#pragma once

#include "transport/projections.hpp"

namespace radonflow::transport {

/// W_p between projections of two sets.
class PointsOnLine {
 public:
  PointsOnLine(Slices x, Slices y, const Masses& masses, double p);

  /// For a batch of directions, from `first` on.
  void distances(Index first, VectorSpan result);

 private:
  void couple();
  double cost(const double* x, const double* y);

  Slices x_, y_;
  const Masses& masses_;
  double p_;
  // The plan: shares_[k] moves from rank x_ranks_[k] to rank y_ranks_[k]. With no moves, each rank
  // goes to the same rank.
  Index moves_ = 0;
  IndexVector x_ranks_, y_ranks_;
  Vector shares_, gaps_;
};

/// W_p from projections of one set to the laws N(0, sd²).
class NormalOnLine {
 public:
  NormalOnLine(Slices x, const Masses& masses, double p);
  void distances(Index first, const VectorView& sds, VectorSpan result);

 private:
  void find_cells();
  [[nodiscard]] double cost(const VectorView& sorted, double sd) const;

  Slices x_;
  const Masses& masses_;
  double p_;
  // Rank i holds shares_[i], and takes the standard normal law from edges_[i] to edges_[i + 1].
  Vector shares_, edges_, densities_;
  // The law's mean in each cell, and its variance within them.
  Vector means_;
  double within_ = 0;
};

}  // namespace radonflow::transport
