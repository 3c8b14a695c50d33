#include "mcmc/tilts.hpp"

#include <algorithm>
#include <cmath>

namespace radonflow {
namespace {

// A tilted chain centres on the 1% point. The tilt ends at the 0.05% point, or a tail that is
// heavier than Gaussian would hold chains for ever.
constexpr double usual_shift = 2.3, furthest = 3.3;

}  // namespace

bool Tilt::acts_at(double z) const { return shift * z < std::abs(shift) * furthest; }

double Tilt::log_factor(double z) const {
  return std::min(shift * z, std::abs(shift) * furthest) - shift * shift / 2;
}

Tilts tilts_of(const Vector& weights, double total_odds) {
  Tilts tilts;
  const double total = 2 * std::max(weights.sum(), 1.0);
  for (Index j = 0; j < weights.size(); ++j) {
    if (weights[j] * total_odds == 0) continue;
    for (const double side : {-1.0, 1.0})
      tilts.push_back({j, side * usual_shift, total_odds * weights[j] / total});
  }
  return tilts;
}

// One pass suffices: each replaces the choice so far with its share of the odds so far.
Index draw_tilt(const Tilts& tilts, const double* z, Random& random) {
  Index chosen = -1;
  double total = 1;
  for (Index k = 0; k < std::ssize(tilts); ++k) {
    const double odds = tilts[k].odds * std::exp(tilts[k].log_factor(z[tilts[k].coordinate]));
    total += odds;
    if (random.uniform() * total < odds) chosen = k;
  }
  return chosen;
}

void Tilt::persist(Archive& archive) {
  archive("coordinate", coordinate);
  archive("shift", shift);
  archive("odds", odds);
}

}  // namespace radonflow
