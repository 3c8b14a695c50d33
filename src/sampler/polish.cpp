#include "sampler/polish.hpp"

#include <cmath>

#include "backend/rows.hpp"
#include "core/particles.hpp"
#include "solvers/tuned_flow.hpp"

namespace radonflow {
namespace {

constexpr Index rounds = 2;
constexpr double coolest = 0.05;

/// In few dimensions a step takes little time, and oblique directions go on gaining.
Index usual_steps(Index dim) { return rounds * std::clamp<Index>(160 / dim, 4, 16); }

}  // namespace

Polish::Polish(const Pool& pool, std::optional<Index> steps, Random random)
    : map_(pool.harvest.map),
      marginals_(map_.marginals(pool.rows.points.cols())),
      outskirts_(pool.harvest.draws, marginals_.directions, pool.rows.points.rows(),
                 !pool.are_rows_balanced, random),
      particles_(map_.from_target(pool.rows)),
      evaluated_(particles_),
      total_steps_(steps.value_or(usual_steps(pool.rows.points.cols()))) {}

Index Polish::cost(std::optional<Index> steps) { return std::min(steps.value_or(rounds), rounds); }

void Polish::step(Flow& flow, const Target& target, Random random) {
  const Index n = particles_.points.rows(), dim = target.dim();
  velocity_.resize(n, dim);
  flow.velocity(particles_,
                {random, steps_, true, marginals_.shares.size() > 0 ? &marginals_ : nullptr},
                velocity_);
  const double warmth = std::clamp(2 * (1 - (steps_ + 0.5) / total_steps_), coolest, 1.0);
  step_size_ = warmth * flow.natural_step(particles_).value_or(0);

  Vector factors(n);
  backend::row_dots(velocity_, velocity_, factors);
  factors = (longest_move(dim) * factors.array().rsqrt()).min(step_size_);
  Matrix &points = particles_.points, &scores = particles_.scores;
  backend::advance(scores, 1, points, scores);  // the rest
  backend::add_scaled_rows(points, velocity_, factors, points);
  outskirts_.hold(points);
  backend::advance(scores, -1, points, scores);
  if (++steps_ == total_steps_ / rounds || finished()) evaluate(target);
}

// A particle that has left the support goes back to where it was.
void Polish::evaluate(const Target& target) {
  map_.evaluate(target, particles_.points, particles_.log_density, particles_.scores);
  for (Index i = 0; i < particles_.points.rows(); ++i) {
    if (!std::isfinite(particles_.log_density[i])) copy_row(evaluated_, i, particles_, i);
  }
  evaluated_ = finished() ? Particles() : particles_;
}

void Polish::persist(Archive& archive) {
  archive("map", map_);
  archive("marginal_directions", marginals_.directions);
  archive("marginal_shares", marginals_.shares);
  archive("outskirts", outskirts_);
  archive("particles", particles_);
  archive("evaluated", evaluated_);
  archive("steps", steps_);
  archive("total_steps", total_steps_);
  archive("step_size", step_size_);
}

}  // namespace radonflow
