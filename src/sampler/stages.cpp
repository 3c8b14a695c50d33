#include "sampler/stages.hpp"

#include <cmath>

#include "core/particles.hpp"

namespace radonflow {
namespace {

constexpr double telling_wall_rate = 0.005;
constexpr Index telling_trajectories = 64;

LearningPlan plan_for(const Goal& goal) { return {.effective_draws = goal.least}; }

}  // namespace

Stages::Stages(const Particles& starts, const Settings& settings, bool seeks_walls)
    : starts_(starts.points),
      seeks_walls_(seeks_walls),
      settling_(Settling(Approach(starts), plan_for(settings.goal()))) {}

std::optional<Pool> Stages::advance(const Target& target, const Settings& settings,
                                    const Budget& budget, Random random) {
  if (settling_) {
    if (auto region = settling_->step(target, budget.up_to(Settings::settled_by), random)) {
      search_.emplace(target, std::move(*region), starts_, plan_for(settings.goal(0)));
      settling_.reset();
    }
  } else if (search_) {
    if (auto found = search_->step(target, budget.up_to(Settings::searched_by), random)) {
      found_ = std::move(*found);
      cells_ = Cells(found_.regions);
      search_.reset();
      start_drawing(settings);
    }
  } else {
    const Index count = std::ssize(found_.regions), done = std::ssize(harvests_);
    const TargetInCell in_cell(target, cells_, done);
    auto harvest = drawing_->step(in_cell, budget, random);
    if (!harvest) return {};
    harvests_.push_back(std::move(*harvest));
    if (done + 1 == count) {
      const Shares shares =
          weigh(harvests_, cells_, target, settings.n_particles, random.stream(-2));
      Pool pool =
          pool_of(std::move(harvests_), shares.values, settings.n_particles, random.stream(-3));
      if (!pool.finding) pool.finding = shares.finding;
      return pool;
    }
    start_drawing(settings);
  }
  return {};
}

void Stages::start_drawing(const Settings& settings) {
  const Index cell = std::ssize(harvests_);
  Region region = found_.regions[cell];
  region.replace_chains(cells_.contains(cell, region.chains.points));
  const Goal goal = settings.goal(cells_.rough_share(cell));
  LearningPlan plan = plan_for(goal);
  plan.follows_the_highest = found_.regions.size() == 1;
  drawing_.emplace(std::move(region), goal, plan, found_.finding);
}

// Chains crawl among walls, so any that stand across one coordinate are transformed away.
std::optional<Pool> Stages::step(const Target& target, const Settings& settings,
                                 const Budget& budget, Random random) {
  if (seeks_walls_ && settling_ && settling_->learning()) {
    const Tally& tally = settling_->learning()->tally();
    if (tally.trajectories >= telling_trajectories && tally.wall_rate() > telling_wall_rate)
      seek_walls(target, settings);
  }
  if (box_.walls() == 0) return advance(target, settings, budget, random);

  std::optional<Pool> pool = advance(box_.around(target), settings, budget, random);
  if (pool) {
    pool->rows = evaluated(target, in_box(target, pool->rows).points);
    pool->meets_walls = true;
  }
  return pool;
}

// Starts afresh each time it finds more, since the chains may not yet have met them all.
void Stages::seek_walls(const Target& target, const Settings& settings) {
  const Matrix points = chains(target).points;
  const Box box = find_walls(target, points);
  seeks_walls_ = box.walls() > box_.walls();
  if (!seeks_walls_) return;
  const BoundedTarget bounded = box.around(target);
  *this = Stages(evaluated(bounded, bounded.unconstrain(points)), settings, true);
  box_ = box;
}

const char* Stages::activity() const {
  if (settling_) return settling_->learning() ? "learning the shape" : "finding the bulk";
  return search_ ? "looking for other modes" : "drawing";
}

const Region& Stages::active_region() const {
  return settling_ ? settling_->region() : search_ ? search_->regions().back() : drawing_->region();
}

Particles Stages::in_box(const Target& target, Particles chains) const {
  if (box_.walls() > 0) chains.points = box_.around(target).to_box(chains.points);
  return chains;
}

Particles Stages::chains(const Target& target) const {
  return in_box(target, active_region().chains);
}

Particles Stages::all_chains(const Target& target) const {
  Particles all;
  for (const Region& region : search_ ? search_->regions() : found_.regions)
    append(all, region.chains);
  if (all.points.size() == 0) return chains(target);
  all.weights /= all.weights.sum();
  return in_box(target, all);
}

void Stages::persist(Archive& archive) {
  archive("starts", starts_);
  archive("seeks_walls", seeks_walls_);
  archive("box", box_);
  archive("settling", settling_);
  archive("search", search_);
  archive("drawing", drawing_);
  archive("regions", found_.regions);
  archive("finding", found_.finding);
  archive("cells", cells_);
  archive("harvests", harvests_);
}

}  // namespace radonflow
