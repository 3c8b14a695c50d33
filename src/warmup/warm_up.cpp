#include "warmup/warm_up.hpp"

#include "core/particles.hpp"

namespace radonflow {
namespace {

// About what NUTS spends at its greatest depth, with four chains of 2000 iterations.
constexpr double gradient_limit = 8e6;

bool meets_walls(const Basin& basin) {
  return basin.phase() == Basin::Phase::settling && basin.trace().transitions() >= 5 &&
         basin.wall_rate() > 0.005;
}

}  // namespace

std::optional<Pool> WarmUp::step(const Target& target, Index gradients_so_far, Random random) {
  if (seeks_walls_ && exploration_.basins().size() == 1 && meets_walls(active_basin())) {
    seek_walls(target);
  }
  if (box_.walls() == 0) return advance(target, gradients_so_far, random);

  const BoundedTarget bounded = box_.around(target);
  std::optional<Pool> pool = advance(bounded, gradients_so_far, random);
  if (pool) {
    pool->draws.points = bounded.to_box(pool->draws.points);
    pool->obstacle = wall_obstacle;
  }
  return pool;
}

// Starts afresh each time it finds more, since the chains may not yet have met them all.
void WarmUp::seek_walls(const Target& target) {
  const Matrix points = current_points(target).points;
  const Box box = find_walls(target, points);
  seeks_walls_ = box.walls() > box_.walls();
  if (!seeks_walls_) return;
  box_ = box;
  const BoundedTarget bounded = box_.around(target);
  exploration_ = Exploration(evaluated(bounded, bounded.unconstrain(points)));
}

std::optional<Pool> WarmUp::advance(const Target& target, Index gradients_so_far, Random random) {
  if (!exploring_) {
    const double limit = gradient_limit * std::max(1.0, n_particles_ / 2048.0);
    return pooling_.step(target, gradients_so_far > limit, random);
  }
  exploring_ = exploration_.step(target, gradients_so_far > gradient_limit / 2, random);
  if (!exploring_) {
    pooling_ = Pooling(exploration_.heavy_basins(), n_particles_, exploration_.doubt());
    exploration_ = {};
  }
  return {};
}

Particles WarmUp::current_points(const Target& target) const {
  Particles chains = active_basin().coordinates().to_target(active_basin().chains());
  if (box_.walls() > 0) chains.points = box_.around(target).to_box(chains.points);
  return chains;
}

Particles WarmUp::regions(const Target& target) const {
  Particles all;
  for (const Basin& basin : exploring_ ? exploration_.basins() : pooling_.basins()) {
    append_rows(all.points, basin.coordinates().points_to_target(basin.chains().points));
  }
  if (box_.walls() > 0) all.points = box_.around(target).to_box(all.points);
  all.weights.setConstant(all.points.rows(), 1 / static_cast<double>(all.points.rows()));
  return all;
}

void WarmUp::persist(Archive& archive) {
  archive("n_particles", n_particles_);
  archive("seeks_walls", seeks_walls_);
  archive("exploring", exploring_);
  archive("box", box_);
  archive("exploration", exploration_);
  archive("pooling", pooling_);
}

}  // namespace radonflow
