// The mass of each region, from its draws.
#pragma once

#include "sampler/drawing.hpp"
#include "search/cells.hpp"

namespace radonflow {

struct Shares {
  Vector values;  ///< sum to 1
  Finding finding;
};

/// With several regions, it takes one more gradient for each draw.
Shares weigh(const std::vector<Harvest>& harvests, const Cells& cells, const Target& target,
             Index n_particles, Random random);

}  // namespace radonflow
