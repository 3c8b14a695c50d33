#include "solvers/affine_fit.hpp"

#include "core/particles.hpp"
#include "core/statistics.hpp"
#include "maps/map.hpp"

namespace radonflow {
namespace {

constexpr int most_moves = 60, most_shortenings = 8;
constexpr double least_gain = 0.2;

}  // namespace

Particles affine_fit(const Target& target, Particles particles) {
  const Index dim = target.dim();
  Whitening whitening;
  for (int move = 0; move < most_moves; ++move) {
    whitening.fit(particles, false);
    const Map coordinates(whitening);
    const TargetIn whitened(coordinates, target);
    Particles z = coordinates.from_target(particles);
    double gain = 0;
    const auto accept = [&](Matrix points, double log_determinant) {
      Particles moved = evaluated(whitened, std::move(points));
      const double rise = moved.log_density.mean() - z.log_density.mean() + log_determinant;
      if (!(rise > 0)) return false;
      gain += rise;
      z = std::move(moved);
      return true;
    };

    // Here the target seems to be N(mean score, I).
    Eigen::RowVectorXd shift = column_means(z.scores);
    for (int tries = 0; tries < most_shortenings && shift.squaredNorm() > least_gain; ++tries) {
      if (accept(z.points.rowwise() + shift, 0)) break;
      shift /= 4;
    }
    Whitening own;  // with no slopes and a wall, they whiten the points themselves
    own.fit({z.points, {}, {}, Matrix::Zero(z.points.rows(), dim)}, true);
    accept(Map(own).points_from_target(z.points).rowwise() + column_means(z.points).transpose(),
           -own.log_determinant());

    if (gain < least_gain) break;
    particles = coordinates.to_target(z);
  }
  return particles;
}

}  // namespace radonflow
