// Transport between all pairs of two sets. The simplex method sees only a few promising arcs for
// each point; scans of the whole cost matrix find more, and the last scan proves that none is left.
// The same problem on a quarter of the points says which arcs to try first.
#pragma once

#include "transport/simplex.hpp"

namespace radonflow::transport {

struct Solution {
  std::vector<Simplex::Move> moves;
  Vector u, v;  // u_i + v_j is at most the cost of every pair, and equals that of each move
};

/// Solves the problem whose costs are min(|x_i − y_j| / reach, 1)^p, rounded down to 50 bits. The
/// potentials are on that scale.
Solution solve_dense(const MatrixView& x, std::span<const Mass> supplies, const MatrixView& y,
                     std::span<const Mass> demands, double p, double reach);

}  // namespace radonflow::transport
