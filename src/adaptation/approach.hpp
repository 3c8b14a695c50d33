// Takes chains from their starting points to the bulk. Each finds its own step size, and an affine
// map is refitted to them after every round. They sample rather than climb, since a climb would end
// in the neck of any funnel.
#pragma once

#include "adaptation/region.hpp"

namespace radonflow {

class Approach {
 public:
  Approach() = default;

  /// `affine` is a first guess at the coordinates. By default it is fitted to the starts.
  explicit Approach(Particles starts, std::optional<Whitening> affine = {});

  /// One round. Returns the region once the chains have stopped rising.
  std::optional<Region> step(const Target& target, const Budget& budget, Random random);

  [[nodiscard]] const Region& region() const { return region_; }
  void persist(Archive& archive);

 private:
  Region region_;
  Vector step_sizes_;
  double best_level_ = -HUGE_VAL;  // the highest median log density so far
  Index rounds_ = 0, flat_rounds_ = 0;
  bool is_walled_ = false;
};

}  // namespace radonflow
