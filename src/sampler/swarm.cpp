#include "sampler/swarm.hpp"

#include <cmath>
#include <utility>

#include "backend/rows.hpp"
#include "core/particles.hpp"
#include "solvers/tuned_flow.hpp"

namespace radonflow {

Swarm::Swarm(Map map, Particles start, const Particles& draws, Random random)
    : map_(std::move(map)),
      marginals_(map_.marginals(start.points.cols())),
      goals_(draws, marginals_, start.points.rows()),
      outskirts_(draws.points, marginals_.directions, start.points.rows(), goals_.mean_square(),
                 random),
      particles_(start),
      evaluated_(std::move(start)) {}

double Swarm::step(Flow& flow, Index index, double warmth, Random random) {
  Matrix &points = particles_.points, &scores = particles_.scores;
  velocity_.resize(points.rows(), points.cols());
  flow.velocity(particles_,
                {random, index, true, marginals_.shares.size() > 0 ? &marginals_ : nullptr},
                velocity_);
  const double step_size = warmth * flow.natural_step(particles_).value_or(0);
  Vector step_sizes;
  cap_steps(velocity_, step_size, 1, step_sizes);
  backend::advance(scores, 1, points, scores);  // the rest
  backend::add_scaled_rows(points, velocity_, step_sizes, points);
  if (index % 2 == 1) outskirts_.hold(points);  // after each step along the marginals
  backend::advance(scores, -1, points, scores);
  return step_size;
}

void Swarm::settle() {
  for (int round = 0; round < 3; ++round) {
    goals_.approach(particles_.points, marginals_);
    outskirts_.hold(particles_.points);
  }
}

void Swarm::evaluate(const Target& target) {
  map_.evaluate(target, particles_.points, particles_.log_density, particles_.scores);
  for (Index i = 0; i < particles_.points.rows(); ++i) {
    if (!std::isfinite(particles_.log_density[i])) copy_row(evaluated_, i, particles_, i);
  }
  evaluated_ = particles_;
}

void Swarm::persist(Archive& archive) {
  archive("map", map_);
  archive("marginal_directions", marginals_.directions);
  archive("marginal_shares", marginals_.shares);
  archive("goals", goals_);
  archive("outskirts", outskirts_);
  archive("particles", particles_);
  archive("evaluated", evaluated_);
}

}  // namespace radonflow
