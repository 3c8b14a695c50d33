#include "sampler/guess.hpp"

#include <cmath>

#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {

Particles scattered(const Target& target, const Particles& copies, Random random) {
  constexpr int most_rounds = 8;
  constexpr double first_share = 1e-3, greatest_change = 30, settled_change = 3;
  const Index count = copies.points.rows();
  const Eigen::ArrayXd size = copies.points.row(0).cwiseAbs();
  Eigen::ArrayXd widths = first_share * (size > 0).select(size, 1);
  Particles sound = copies;
  for (int round = 0; round < most_rounds; ++round) {
    const Matrix moves = random.stream(round).normal_matrix(count, target.dim());
    Particles tried = evaluated(target, copies.points + moves * widths.matrix().asDiagonal());
    Index outside = 0;
    for (Index i = 0; i < count; ++i) {
      if (std::isfinite(tried.log_density[i])) continue;
      copy_row(copies, i, tried, i);
      ++outside;
    }
    if (2 * outside > count) {
      widths /= greatest_change;
      continue;
    }
    sound = std::move(tried);
    const Eigen::ArrayXd slopes = column_variances(sound.scores).cwiseSqrt();
    const Eigen::ArrayXd wanted =
        (widths / slopes).sqrt().min(greatest_change * widths).min(size.max(1.0));
    if ((wanted / widths).log().abs().maxCoeff() < std::log(settled_change)) break;
    widths = wanted;
  }
  return sound;
}

}  // namespace radonflow
