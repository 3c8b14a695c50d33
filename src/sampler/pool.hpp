// The draws of every region together, each region weighed by its mass. They give a flow its start
// and an independent check, and their best rows are the answer where no flow is better.
#pragma once

#include "sampler/drawing.hpp"

namespace radonflow {

struct Pool {
  Particles rows;  ///< n of them, in the target's coordinates
  Errors rows_errors = Errors::Zero();
  Reference reference;
  Map map;  ///< of the heaviest region
  Index regions = 0;
  bool meets_walls = false;
  Finding finding;
  std::string search_note;
  std::optional<Estimate> log_integral;  ///< of the density as it is evaluated

  void persist(Archive& archive);
};

Pool pool_of(std::vector<Harvest> harvests, const Vector& shares, Index n, Random random);

}  // namespace radonflow
