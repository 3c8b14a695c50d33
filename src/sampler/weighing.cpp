#include "sampler/weighing.hpp"

#include <cmath>

namespace radonflow {

Shares weigh(const std::vector<Harvest>& harvests, const Cells& cells, const Target& target,
             Index n_particles, Random random) {
  const Index count = std::ssize(harvests);
  Vector shares = Vector::Zero(count), variances = Vector::Zero(count);
  for (Index k = 0; k < count && count > 1; ++k) {
    const TargetInCell in_cell(target, cells, k);
    const Mass mass = bridge_mass(TargetIn(harvests[k].map, in_cell), harvests[k].draws,
                                  harvests[k].chains, random.stream(k));
    shares[k] = mass.log_value;
    variances[k] = mass.log_variance;
  }
  shares = (shares.array() - shares.maxCoeff()).exp();
  shares /= shares.sum();
  const double variance = (shares.array() * (1 - shares.array()) * variances.array()).sum();
  if (variance < std::max(1.0 / n_particles, 1e-3)) return {shares, {}};
  return {shares, {Doubt::uncertain_masses, 1.0 * count}};
}

}  // namespace radonflow
