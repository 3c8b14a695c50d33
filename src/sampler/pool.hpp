// The draws behind the answer. They give a flow its start and an independent check, they replace
// the particles that do most harm, and their best rows are the answer where there is no flow.
#pragma once

#include "sampler/drawing.hpp"
#include "search/atlas.hpp"
#include "search/walls.hpp"

namespace radonflow {

struct Pool {
  Harvest harvest;
  Particles rows;  ///< n of its draws, in the target's coordinates
  bool are_rows_balanced = false;
  Index regions = 1;
  Atlas atlas;  ///< of several regions. It serves only to start the flow, and is not saved
  Box box;      ///< walls that were transformed away: the harvest is of the target around it
  bool meets_walls = false;
  Finding finding;
  std::string search_note;
  std::optional<Estimate> log_integral;  ///< of the density as it is evaluated

  Pool() = default;

  /// Balancing the rows takes time, so it waits until they are needed.
  Pool(Harvest draws, Index n);

  void balance_rows(Random random);

  [[nodiscard]] Index distinct_draws() const;

  /// Every row, with each chain's in turn.
  [[nodiscard]] std::vector<Index> by_chain() const;

  /// So many of these rows, evenly spaced and distinct, or all the distinct ones. They ascend.
  [[nodiscard]] std::vector<Index> spread_rows(const std::vector<Index>& among, Index count) const;

  /// A flow's particles in the target's coordinates. If they agree with the draws less well than
  /// balanced rows would, draws first replace some. Nothing, if that is not enough.
  [[nodiscard]] std::optional<Particles> mended(Particles flowed, const Target& target,
                                                Random random) const;

  void persist(Archive& archive);

 private:
  [[nodiscard]] Particles draws_at(const std::vector<Index>& chosen) const;
};

}  // namespace radonflow
