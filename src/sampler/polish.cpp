#include "sampler/polish.hpp"

#include <cmath>
#include <utility>

#include "backend/rows.hpp"
#include "core/checks.hpp"
#include "core/particles.hpp"
#include "solvers/stein_check.hpp"
#include "solvers/tuned_flow.hpp"

namespace radonflow {
namespace {

constexpr Index rounds = 2;
// A flow's error in one coordinate is that of independent draws times the variance of score + z.
// Up to this variance, the pool's moments and a few of its draws make up for that.
constexpr double greatest_roughness = 4;
constexpr Index least_swarm = 16;  // in one of several regions
// A region stands apart if fewer than this share of its draws are within so many nats of another's.
constexpr double most_shared = 0.005, distinct_nats = 3;

/// Oblique directions go on gaining until the frames have covered the sphere. That takes longer
/// with each dimension, and from six on it is out of reach.
Index usual_steps(Index dim) {
  const Index covering = dim < 6 ? 5 * dim * dim : 0;
  return rounds * std::max(covering / rounds, std::clamp<Index>(160 / dim, 4, 16));
}

bool is_near_gaussian(const Particles& z) {
  backend::ColumnMoments moments;
  moments.measure(z.points, z.scores, z.weights.cwiseAbs() / z.weights.lpNorm<1>());
  return ((moments.variance() + moments.score_variance() + 2 * moments.covariance()).array() <
          greatest_roughness)
      .all();
}

}  // namespace

Polish::Polish(const Pool& pool, const SampleOptions& options, Index gradients_left, Random random)
    : box_(pool.box),
      total_steps_(options.steps.value_or(usual_steps(pool.rows.points.cols()))),
      shows_each_step_(options.trajectory > 0) {
  const Harvest& harvest = pool.harvest;
  const Index n = pool.rows.points.rows();
  if (pool.meets_walls) {
    obstacle_ = wall_obstacle;
  } else if (total_steps_ == 0) {
    obstacle_ = "the flow was given no steps";
  } else if (n * (std::min(total_steps_, rounds) + (box_.walls() > 0)) > gradients_left) {
    obstacle_ = "too few gradients were left for the flow";
  } else if (pool.finding || pool.distinct_draws() < n) {
    obstacle_ = "the draws are too few";
  } else if (pool.regions > 1) {
    start_in_regions(pool, random);
    if (swarms_.empty() || 2 * resting_.points.rows() > n)
      obstacle_ = text("the target has ", pool.regions, " separate modes");
  } else if (is_near_gaussian(harvest.draws)) {
    swarms_.emplace_back(harvest.map, rows_of(harvest.draws, pool.spread_rows(pool.by_chain(), n)),
                         harvest.draws, random);
  } else {
    obstacle_ = "the target is too far from Gaussian for a flow to gain";
  }
}

// The last chart is the tour's blanket over all the regions.
void Polish::start_in_regions(const Pool& pool, Random random) {
  const Particles& draws = pool.harvest.draws;
  const Index n = pool.rows.points.rows(), regions = pool.atlas.size() - 1;
  if (regions * least_swarm > n || pool.atlas.symmetry.order() > 1) return;
  const Matrix terms = pool.atlas.log_terms(draws.points).leftCols(regions);
  std::vector<std::vector<Index>> owned(regions);
  std::vector<Index> shared(regions);
  for (const Index row : pool.by_chain()) {
    Index owner = 0;
    const double top = terms.row(row).maxCoeff(&owner);
    owned[owner].push_back(row);
    shared[owner] += (terms.row(row).array() > top - distinct_nats).count() != 1;
  }

  std::vector<Index> resting;
  double due = random.uniform();
  for (Index k = 0; k < regions; ++k) {
    due += static_cast<double>(n * owned[k].size()) / draws.points.rows();
    const std::vector<Index> start = pool.spread_rows(owned[k], static_cast<Index>(due));
    due -= std::ssize(start);
    if (std::ssize(start) >= least_swarm && shared[k] < most_shared * owned[k].size()) {
      const Map& map = pool.atlas.charts[k].region.map;
      const Particles z = map.from_target(rows_of(draws, owned[k]));
      if (is_near_gaussian(z)) {
        swarms_.emplace_back(map, map.from_target(rows_of(draws, start)), z, random.stream(k));
        continue;
      }
    }
    resting.insert(resting.end(), start.begin(), start.end());
  }
  resting_ = rows_of(draws, resting);
  order_ = random.permutation(n);
  if (due >= 1) swarms_.clear();  // stuck chains left too few distinct draws
}

void Polish::step(Flow& flow, const Target& target, Random random, State& state) {
  const std::optional<BoundedTarget> bounded =
      box_.walls() > 0 ? std::optional(box_.around(target)) : std::nullopt;
  const Index index = steps_++;
  const bool evaluates = steps_ == total_steps_ / rounds || finished();
  double step_size = 0, error = 0;
  for (Index k = 0; Swarm & swarm : swarms_) {
    step_size = swarm.step(flow, index, warmth(index, total_steps_), random.stream(k++));
    if (finished()) swarm.settle();
    if (evaluates) swarm.evaluate(bounded ? *bounded : target);
    error += stein_error(swarm.whitened()) * swarm.whitened().points.rows() / state.points.rows();
  }
  state.record({{"stein_error", error}, {"step_size", step_size}});
  if (finished() || !(evaluates || shows_each_step_)) return;
  state.points = bounded ? bounded->to_box(particles().points) : particles().points;
}

Particles Polish::particles() const {
  Particles all = resting_;
  for (const Swarm& swarm : swarms_) append(all, swarm.map().to_target(swarm.whitened()));
  if (order_.size() == 0) return all;
  return rows_of(all, {order_.begin(), order_.end()});
}

void Polish::persist(Archive& archive) {
  archive("box", box_);
  archive("swarms", swarms_);
  archive("resting", resting_);
  archive("order", order_);
  archive("steps", steps_);
  archive("total_steps", total_steps_);
  archive("shows_each_step", shows_each_step_);
}

}  // namespace radonflow
