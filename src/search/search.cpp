#include "search/search.hpp"

#include <cmath>

#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

constexpr Index most_regions = 24, dead_ends_for_each_region = 4;
constexpr double negligible_log_mass = 12;

double share_inside(const Cells& cells, Index cell, const Region& region) {
  const auto inside = cells.contains(cell, region.chains.points);
  return static_cast<double>(count_of(inside)) / inside.size();
}

}  // namespace

Search::Search(const Target& target, Region first, const Matrix& starts, LearningPlan plan)
    : plan_(plan), regions_{std::move(first)}, cells_(regions_) {
  plan_.follows_the_highest = false;
  Matrix leads = regions_[0].strays;
  append_rows(leads, starts);
  scouts_ = Scouts(target, regions_[0], leads, column_means(starts));
}

std::optional<Found> Search::step(const Target& target, const Budget& budget, Random random) {
  const Index count = std::ssize(regions_);
  const bool is_out_of_time = !budget.allows(valley_cost(count + 4));
  Finding finding;
  if (!regions_.back().is_mixed) {
    finding = {Doubt::no_mixing};
  } else if (count > most_regions || (is_out_of_time && count > 1)) {
    finding = {Doubt::too_many_modes, 1.0 * count};
  }
  const bool has_leads = candidate_ || scouts_.has_summit() || !scouts_.finished();
  if (finding || !has_leads || is_out_of_time || dead_ends_ >= dead_ends_for_each_region * count) {
    const double lightest = best_log_mass() - negligible_log_mass;
    std::erase_if(regions_, [&](const Region& found) { return found.rough_log_mass() < lightest; });
    return Found{std::move(regions_), finding};
  }
  if (candidate_) {
    settle(target, budget, random);
  } else {
    scout(target, random);
  }
  return {};
}

void Search::settle(const Target& target, const Budget& budget, Random random) {
  std::optional<Region> region = candidate_->step(target, budget, random);
  const Index windows = candidate_->learning() ? candidate_->learning()->windows() : 0;
  if (!region && windows == judged_windows_) return;
  judged_windows_ = windows;
  if (is_a_dead_end(candidate_->region())) {
    ++dead_ends_;
  } else if (region) {
    scouts_.add_region(*region);
    regions_.push_back(std::move(*region));
    cells_ = Cells(regions_);
  } else {
    return;
  }
  candidate_.reset();
}

void Search::scout(const Target& target, Random random) {
  if (!scouts_.has_summit()) {
    scouts_.step(target, cells_, random);
  } else if (auto starts = scouts_.take_summit(target, random)) {
    candidate_.emplace(Approach(std::move(*starts), regions_[0].affine), plan_);
    judged_windows_ = 0;
  }
}

// It is if it holds no mass, or if its chains have run into a region that is already known.
bool Search::is_a_dead_end(const Region& candidate) const {
  const Index dim = candidate.chains.points.cols();
  const double margin = negligible_log_mass + 0.1 * dim;  // its map is still rough
  if (!(candidate.rough_log_mass() > best_log_mass() - margin)) return true;
  Cells cells = cells_;
  cells.add(candidate);
  const Index newest = std::ssize(regions_);
  const auto is_invaded = [&](const Region& known) {
    return share_inside(cells, newest, known) > 0.2;
  };
  return std::ranges::any_of(regions_, is_invaded) || share_inside(cells, newest, candidate) < 0.8;
}

double Search::best_log_mass() const {
  double best = -INFINITY;
  for (const Region& region : regions_) best = std::max(best, region.rough_log_mass());
  return best;
}

void Search::persist(Archive& archive) {
  archive("plan", plan_);
  archive("regions", regions_);
  archive("cells", cells_);
  archive("scouts", scouts_);
  archive("candidate", candidate_);
  archive("judged_windows", judged_windows_);
  archive("dead_ends", dead_ends_);
}

}  // namespace radonflow
