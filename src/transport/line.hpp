// Transport on a line, where the optimal plan matches equal quantiles.
#pragma once

#include "transport/problem.hpp"

namespace radonflow::transport {

/// W_p between many pairs of projections of the same two weighted sets. Use one on each thread.
class PointsOnLine {
 public:
  PointsOnLine(const Masses& masses, double p);
  double distance(const double* x, const double* y);

 private:
  void couple();

  const Masses& masses_;
  double p_;
  Vector x_sorted_, y_sorted_;
  IndexVector order_;
  std::vector<Mass> x_levels_, y_levels_;  // the mass up to and including each rank
  // The plan: shares_[k] moves from rank x_ranks_[k] to rank y_ranks_[k].
  Index moves_ = 0;
  IndexVector x_ranks_, y_ranks_;
  Vector shares_, from_, to_;
};

/// W_p from many projections of one weighted set to normal laws. Use one on each thread.
class NormalOnLine {
 public:
  NormalOnLine(const Masses& masses, double p);
  /// To N(0, sd²).
  double distance(const double* x, double sd);

 private:
  void find_cells();

  const Masses& masses_;
  double p_;
  Vector sorted_;
  IndexVector order_;
  std::vector<Mass> levels_;
  // Rank i holds shares_[i], and takes the standard normal law from edges_[i] to edges_[i + 1].
  Vector shares_, edges_, densities_;
};

}  // namespace radonflow::transport
