#include "adaptation/region.hpp"

#include <cmath>

#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

constexpr Index most_strays = 128;

}  // namespace

Tilts Region::drawing_tilts() const {
  return tilts_of(map.triangular().scale_weights(), tail_odds);
}

std::vector<Index> Region::replace_chains(const std::vector<bool>& kept) {
  std::vector<Index> sources;
  for (Index c = 0; c < std::ssize(kept); ++c) {
    if (kept[c]) {
      sources.push_back(c);
    } else if (strays.rows() < most_strays) {
      append_rows(strays, chains.points.row(c));
    }
  }
  if (sources.empty()) return replace_chains(std::vector<bool>(kept.size(), true));
  for (Index c = 0; sources.size() < kept.size(); ++c) sources.push_back(sources[c]);
  chains = rows_of(chains, sources);
  return sources;
}

std::vector<bool> near_the_rest(const Vector& log_density, Index dim) {
  const double median = quantile(log_density, 0.5);
  const double lowest =
      median - std::max(usual_fall(dim), 3 * (quantile(log_density, 0.9) - median));
  std::vector<bool> kept;
  for (const double level : log_density) kept.push_back(level >= lowest);
  return kept;
}

void Region::persist(Archive& archive) {
  archive("chains", chains);
  archive("map", map);
  archive("affine", affine);
  archive("tuning", tuning);
  archive("slowest_time", slowest_time);
  archive("leaps", leaps);
  archive("is_mixed", is_mixed);
  archive("is_walled", is_walled);
  archive("tail_odds", tail_odds);
  archive("strays", strays);
}

}  // namespace radonflow
