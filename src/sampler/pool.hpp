// The draws behind the answer. They give a flow its start and an independent check, and their best
// rows are the answer where no flow is better.
#pragma once

#include "sampler/drawing.hpp"

namespace radonflow {

struct Pool {
  Harvest harvest;
  Particles rows;  ///< n of its draws, in the target's coordinates
  bool are_rows_balanced = false;
  Errors rows_errors =
      Errors::Zero();  ///< against the draws: as they are, or as balanced ones' would be
  Index regions = 1;
  bool meets_walls = false;
  Finding finding;
  std::string search_note;
  std::optional<Estimate> log_integral;  ///< of the density as it is evaluated

  Pool() = default;

  /// Balancing the rows takes time, so it waits if the draws are so near N(0, I) that a flow can
  /// start from any.
  Pool(Harvest draws, Index n, Random random);

  void balance_rows(Random random);

  /// Whether the default flow has a chance to beat the rows.
  [[nodiscard]] bool suits_a_flow() const;

  /// Whether `particles`, in the target's coordinates, agree with the draws as well as the rows do.
  [[nodiscard]] bool approves(const Particles& particles, const Target& target) const;

  void persist(Archive& archive);

 private:
  void take_rows(const IndexVector& chosen);

  double roughness_ = 0;
};

}  // namespace radonflow
