// Where the outermost particles belong: the k-th from either end of each marginal lies at a random
// level between (k − 1)/n and k/n. So the tails are right on average, however far out.
#pragma once

#include "radonflow/random.hpp"
#include "radonflow/solver.hpp"

namespace radonflow {

class Outskirts {
 public:
  Outskirts() = default;

  /// For n particles, from `draws` of the target near N(0, I). `directions` has a unit row for each
  /// marginal, or none where those lie along the axes. In many dimensions the radii are held too,
  /// with this `mean_square`.
  Outskirts(const MatrixView& draws, const Matrix& directions, Index n, double mean_square,
            Random random);

  /// Moves the outermost of the particles there.
  void hold(MatrixSpan points) const;

  void persist(Archive& archive);

 private:
  Matrix directions_;
  // For each marginal the lowest, ascending, and then minus the highest. An infinite one is free.
  Matrix places_;
  Vector radii_;  // of all the particles, ascending
};

}  // namespace radonflow
