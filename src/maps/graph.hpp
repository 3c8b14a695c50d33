// Which coordinates act on which, and so the order and the parents of a triangular map. A wrong
// graph costs only speed.
//
// Each coordinate is moved both ways by its spread. The scores that change are its neighbours', and
// those that change unevenly show where the target is not Gaussian. Coordinates are then eliminated
// by least degree, as for a sparse Cholesky factor, but those whose conditionals are far from
// Gaussian wait. So scales come before what they scale.
#pragma once

#include <vector>

#include "radonflow/particles.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

/// A coordinate, and its neighbours when it was eliminated, strongest first.
struct Family {
  Index child;
  std::vector<Index> parents;
};

/// The number of gradients that `find_families` takes.
Index graph_cost(Index dim);

/// Children come before their parents. `draws` give the spreads and the points to move.
std::vector<Family> find_families(const Target& target, const Particles& draws, Index most_parents);

}  // namespace radonflow
