#include "sampler/stages.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "core/particles.hpp"
#include "sampler/diagnosis.hpp"

namespace radonflow {
namespace {

constexpr double telling_wall_rate = 0.005;
constexpr Index telling_trajectories = 64;
// Chains that have not mixed after so many windows may be leaking between modes.
constexpr Index windows_before_search = 6;

LearningPlan plan_for(const Settings& settings) {
  return {.effective_draws = settings.goal().least};
}

}  // namespace

Stages::Stages(const Particles& starts, Matrix marks, const Settings& settings, bool seeks_walls)
    : starts_(starts.points),
      marks_(std::move(marks)),
      seeks_walls_(seeks_walls),
      settling_(Settling(Approach(starts), plan_for(settings))) {
  show(settling_->region());
}

std::optional<Pool> Stages::advance(const Target& target, const Settings& settings,
                                    const Budget& budget, Random random) {
  if (search_) {
    if (auto found = search_->step(target, budget.up_to(Settings::searched_by), random))
      end_search(std::move(*found), settings, budget, random.stream(-2));
  } else if (settling_) {
    settle(target, settings, budget, random);
  } else if (drawing_ && !finding_ && drawing_->region().strays.rows() > searched_strays_ &&
             budget.up_to(Settings::searched_by).left() > 0) {
    start_search(target, settings, drawing_->region());
  } else if (!harvest_) {
    draw(target, settings, budget, random);
  }
  if (!harvest_ || (weighing_ && weighing_->step(target, budget, random.stream(-4)))) return {};

  Pool pool(std::move(*harvest_), settings.n_particles);
  pool.regions = regions_;
  if (touring_) pool.atlas = touring_->tour().unfolded_atlas();
  pool.search_note = search_note_;
  if (weighing_) pool.log_integral = weighing_->log_integral();
  return pool;
}

void Stages::settle(const Target& target, const Settings& settings, const Budget& budget,
                    Random random) {
  const bool has_searched = regions_ > 0;
  const double share =
      has_searched ? std::midpoint(Settings::searched_by, 1.0) : Settings::settled_by;
  std::optional<Region> region = settling_->step(target, budget.up_to(share), random);
  show(region ? *region : settling_->region());
  if (has_searched && region) {
    if (!finding_ && !region->is_mixed) finding_ = {Doubt::no_mixing};
    drawing_.emplace(std::move(*region), settings.goal(), plan_for(settings), finding_);
  } else if (region) {
    start_search(target, settings, std::move(*region));
  } else if (const auto& learning = settling_->learning();
             !has_searched && learning && learning->windows() >= windows_before_search &&
             !learning->region().is_mixed) {
    start_search(target, settings, learning->region());
  }
  if (region) settling_.reset();
}

void Stages::start_search(const Target& target, const Settings& settings, Region region) {
  const Index known = std::exchange(searched_strays_, region.strays.rows());
  region.strays = region.strays.bottomRows(region.strays.rows() - known).eval();
  search_.emplace(target, std::move(region), starts_, marks_,
                  1.0 / std::max<Index>(settings.n_particles, 1000));
}

void Stages::end_search(Found found, const Settings& settings, const Budget& budget,
                        Random random) {
  search_.reset();
  regions_ = found.atlas.regions();
  finding_ = found.finding;
  search_note_ = found.note + what_parts(found.atlas);
  Region& region = found.atlas.charts[0].region;
  if (regions_ > 1 || !found.keeps_first || finding_) {
    settling_.reset();
    drawing_.reset();
  }
  if (regions_ > 1) {
    touring_.emplace(std::move(found), settings, budget, random);
  } else if (!found.keeps_first) {
    searched_strays_ = 0;
    std::vector<Index> rows(settings.chains);
    for (Index c = 0; c < settings.chains; ++c) rows[c] = c % region.chains.points.rows();
    settling_.emplace(Approach(rows_of(region.chains, rows), region.affine), plan_for(settings));
  } else if (!settling_ && !drawing_) {
    if (!region.is_mixed) finding_ = {Doubt::no_mixing};
    drawing_.emplace(std::move(region), settings.goal(), plan_for(settings), finding_);
  }
}

void Stages::draw(const Target& target, const Settings& settings, const Budget& budget,
                  Random random) {
  const Budget own = settings.wants_evidence ? budget.up_to(1 - Weighing::share / 2) : budget;
  Atlas atlas;
  if (touring_) {
    harvest_ = touring_->step(target, own, random);
    chains_ = touring_->tour().chains();
    if (harvest_) atlas = touring_->tour().atlas();
  } else {
    harvest_ = drawing_->step(target, own, random);
    if (harvest_) {
      Region& region = atlas.charts.emplace_back().region;
      region.affine = drawing_->region().affine;
      region.map = harvest_->map;
    }
    if (!harvest_) show(drawing_->region());
  }
  if (!harvest_) return;
  if (settings.wants_evidence && !harvest_->finding)
    weighing_.emplace(std::move(atlas), *harvest_, target, budget, random.stream(-2));
  drawing_.reset();
}

// Chains crawl among walls, so any that stand across one coordinate are transformed away.
std::optional<Pool> Stages::step(const Target& target, const Settings& settings,
                                 const Budget& budget, Random random) {
  if (seeks_walls_ && regions_ == 0 && !search_ && settling_->learning()) {
    const Tally& tally = settling_->learning()->tally();
    if (tally.trajectories >= telling_trajectories && tally.wall_rate() > telling_wall_rate)
      seek_walls(target, settings, budget.up_to(Settings::settled_by / 2));
  }
  if (box_.walls() == 0) return advance(target, settings, budget, random);

  std::optional<Pool> pool =
      advance(box_.around(target), settings, budget.less(settings.n_particles), random);
  if (pool) {
    pool->balance_rows(random.stream(-5));
    pool->rows = evaluated(target, in_box(target, pool->rows).points);
    pool->box = box_;
  }
  return pool;
}

// Starts afresh each time it finds more, since the chains may not yet have met them all.
void Stages::seek_walls(const Target& target, const Settings& settings, const Budget& budget) {
  const Matrix points = chains(target).points;
  Matrix seen = starts_;
  for (const Matrix& more : {settling_->region().strays, marks_}) {
    if (more.rows() > 0) append_rows(seen, more);
  }
  seen = in_box(target, {seen, {}, {}, {}}).points;
  const Box box =
      find_walls(target, points, seen, budget.less(settings.n_particles + points.rows()));
  seeks_walls_ = box.walls() > box_.walls();
  if (!seeks_walls_) return;
  const BoundedTarget bounded = box.around(target);
  *this = Stages(evaluated(bounded, bounded.unconstrain(points)),
                 bounded.unconstrain(box.those_inside(seen)), settings, true);
  box_ = box;
}

const char* Stages::activity() const {
  if (search_) return "looking for other modes";
  if (settling_) return settling_->learning() ? "learning the shape" : "finding the bulk";
  return weighing_ ? "measuring the evidence" : "drawing";
}

void Stages::show(const Region& region) {
  chains_ = region.chains;
  step_size_ = region.tuning.step_size;
}

Particles Stages::in_box(const Target& target, Particles chains) const {
  if (box_.walls() > 0) chains.points = box_.around(target).to_box(chains.points);
  return chains;
}

Particles Stages::chains(const Target& target) const {
  Particles chains = in_box(target, chains_);
  chains.weights.setConstant(chains.points.rows(), 1.0 / chains.points.rows());
  return chains;
}

// A tour's chains may all be away from a light region, so each chart's own are added.
Particles Stages::all_chains(const Target& target) const {
  Particles all = chains_;
  if (search_ || touring_) {
    for (const Chart& chart : (search_ ? search_->atlas() : touring_->tour().atlas()).charts) {
      if (chart.region.chains.points.rows() > 0) append(all, rows_of(chart.region.chains, {0}));
    }
  }
  all.weights.setConstant(all.points.rows(), 1.0 / all.points.rows());
  return in_box(target, all);
}

void Stages::persist(Archive& archive) {
  archive("starts", starts_);
  archive("marks", marks_);
  archive("seeks_walls", seeks_walls_);
  archive("box", box_);
  archive("settling", settling_);
  archive("search", search_);
  archive("drawing", drawing_);
  archive("touring", touring_);
  archive("weighing", weighing_);
  archive("harvest", harvest_);
  archive("regions", regions_);
  archive("searched_strays", searched_strays_);
  archive("finding", finding_);
  archive("search_note", search_note_);
  archive("chains", chains_);
  archive("step_size", step_size_);
}

}  // namespace radonflow
