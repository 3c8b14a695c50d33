#pragma once

#include "radonflow/archive.hpp"
#include "radonflow/arrays.hpp"

namespace radonflow {

struct Particles {
  Matrix points;       ///< n × d, on the unconstrained scale
  Vector weights;      ///< sum to 1
  Vector log_density;  ///< of the target at each point; empty where there is no target
  Matrix scores;       ///< likewise

  void persist(Archive& archive) {
    archive("points", points);
    archive("weights", weights);
    archive("log_density", log_density);
    archive("scores", scores);
  }
};

}  // namespace radonflow
