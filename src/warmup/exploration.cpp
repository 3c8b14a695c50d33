#include "warmup/exploration.hpp"

#include <cmath>

#include "core/checks.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

constexpr Index most_basins = 24, dead_ends_for_each_basin = 4;
constexpr double negligible_log_mass = 12;

double share_inside(const Cells& cells, Index cell, const Basin& basin) {
  const auto inside =
      cells.contains(cell, basin.coordinates().points_to_target(basin.chains().points));
  return static_cast<double>(std::count(inside.begin(), inside.end(), true)) / inside.size();
}

}  // namespace

Exploration::Exploration(const Particles& starts) : starts_(starts.points) {
  Coordinates coordinates(starts.points.cols());
  coordinates.fit_affine(starts, false);
  basins_.emplace_back(starts, std::move(coordinates));
}

bool Exploration::step(const Target& target, bool out_of_time, Random random) {
  if (scouting_) {
    scout(target, random);
  } else {
    settle(target, out_of_time, random);
  }
  if (!scouting_) return true;

  const Index count = std::ssize(basins_);
  if (!basins_.back().mixed()) {
    doubt_ =
        "the chains did not mix. The target may be improper, flat in some direction, or very "
        "badly shaped";
  } else if (count > most_basins || (out_of_time && count > 1)) {
    doubt_ = text("the target has at least ", count, " separate modes, too many to explore");
  }
  const bool has_leads = scouts_.has_summit() || !scouts_.finished();
  return doubt_.empty() && has_leads && !out_of_time &&
         dead_ends_ < dead_ends_for_each_basin * count;
}

void Exploration::settle(const Target& target, bool out_of_time, Random random) {
  Basin& basin = basins_.back();
  basin.step(target, Basin::home_among(basins_.size()), random);
  if (out_of_time) basin.stop_settling();
  const bool ended_a_window =
      basin.phase() != Basin::Phase::approaching && basin.trace().rows() == 0;
  if (basins_.size() > 1 && ended_a_window && newest_is_a_dead_end()) {
    basins_.pop_back();
    ++dead_ends_;
  } else if (basin.phase() != Basin::Phase::settled) {
    return;
  } else if (basins_.size() == 1) {
    Matrix first_starts = basin.strays();
    append_rows(first_starts, starts_);
    scouts_ =
        Scouts(target, basin.coordinates().affine_part(), first_starts, column_means(starts_));
  } else {
    const Matrix centre = basin.coordinates().points_to_target(Matrix::Zero(1, target.dim()));
    scouts_.add_basin(centre.row(0).transpose());
  }
  cells_ = Cells(basins_);
  scouting_ = true;
}

void Exploration::scout(const Target& target, Random random) {
  if (!scouts_.has_summit()) {
    const double level = best_log_mass() - basins_[0].coordinates().log_determinant();
    scouts_.step(target, cells_, level, random);
  } else if (const auto starts = scouts_.take_summit(target, starts_.rows(), random)) {
    basins_.emplace_back(*starts, scouts_.coordinates());
    scouting_ = false;
  }
}

// It is if it holds no mass, or if its chains have run into a basin that is already known.
bool Exploration::newest_is_a_dead_end() const {
  const double margin = negligible_log_mass + 0.1 * starts_.cols();  // its whitening is still rough
  if (!(rough_log_mass(basins_.back()) > best_log_mass() - margin)) return true;
  const Cells cells(basins_);
  const Index newest = std::ssize(basins_) - 1;
  for (Index k = 0; k < newest; ++k) {
    if (share_inside(cells, newest, basins_[k]) > 0.2) return true;
  }
  return share_inside(cells, newest, basins_[newest]) < 0.8;
}

double Exploration::best_log_mass() const {
  double best = -INFINITY;
  for (const Basin& basin : basins_) best = std::max(best, rough_log_mass(basin));
  return best;
}

std::vector<Basin> Exploration::heavy_basins() const {
  std::vector<Basin> heavy = basins_;
  const double lightest = best_log_mass() - negligible_log_mass;
  std::erase_if(heavy, [&](const Basin& basin) { return rough_log_mass(basin) < lightest; });
  return heavy;
}

const char* Exploration::activity() const {
  if (scouting_) return "looking for other modes";
  return basins_.back().phase() == Basin::Phase::approaching ? "finding the bulk" : "whitening";
}

void Exploration::persist(Archive& archive) {
  archive("starts", starts_);
  archive("basins", basins_);
  archive("scouts", scouts_);
  archive("cells", cells_);
  archive("scouting", scouting_);
  archive("dead_ends", dead_ends_);
  archive("doubt", doubt_);
}

}  // namespace radonflow
