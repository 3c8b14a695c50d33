#include "search/scouts.hpp"

#include <cmath>
#include <utility>

#include "core/particles.hpp"

namespace radonflow {
namespace {

constexpr Index memory = 8;
// A climb may take so many gradients, or four times as many if there is reason to expect a summit.
constexpr Index oldest = 40, patience = 4;
// By then, one that has risen so little in its last steps is taken to be near a summit.
constexpr Index last_steps = 12;
constexpr double stalled_rise = 1;
constexpr double telling_surprise = 20;

}  // namespace

void Scouts::add(const MatrixView& starts, Errand errand) {
  for (const auto& start : starts.rowwise()) waiting_.push_back({start, errand});
}

bool Scouts::has_duty() const {
  const auto is_duty = [](const Scout& scout) {
    return scout.errand == Errand::stray || scout.errand == Errand::mark;
  };
  return std::ranges::any_of(waiting_, is_duty) || std::ranges::any_of(out_, is_duty);
}

std::vector<Lead> Scouts::step(const Target& target, const Terrain& terrain, const Atlas& known,
                               const Matrix& spare, Index width) {
  add(spare, Errand::chance);
  for (; std::ssize(out_) < width && !waiting_.empty(); ++starts_) {
    out_.push_back(std::move(waiting_.back()));
    waiting_.pop_back();
  }
  const Index count = std::ssize(out_), dim = target.dim();
  const Map map(terrain.shape);
  Matrix here = Matrix::Zero(count, dim), there = here;
  for (Index i = 0; i < count; ++i) {
    if (out_[i].age == 0) continue;
    here.row(i) = out_[i].climber.point();
    there.row(i) = out_[i].climber.point() + out_[i].climber.move();
  }
  here = map.points_to_target(here);
  there = map.points_to_target(there);
  for (Index i = 0; i < count; ++i) {
    const Vector move = there.row(i) - here.row(i);
    there.row(i) = out_[i].age == 0
                       ? out_[i].start
                       : Vector(here.row(i).transpose() + terrain.sensible_share(move) * move);
    if (!there.row(i).allFinite()) there.row(i) = here.row(i);
  }
  Particles tried = evaluated(target, std::move(there));
  const Reading reading = known.read(known.symmetry.folded(tried.points), tried.log_density);
  deflate_echoes(tried, reading, known);
  const Particles whitened = map.from_target(tried);

  std::vector<Lead> leads;
  std::vector<Scout> still_out;
  for (Index i = 0; i < count; ++i) {
    auto& [start, errand, age, earlier_level, climber] = out_[i];
    const bool is_new = age++ == 0, rises = is_new || whitened.log_density[i] > climber.level();
    if (is_new && !std::isfinite(whitened.log_density[i])) {
      ruled_out_ += errand == Errand::echo;
      continue;
    }
    if (reading.surprise[i] > std::max(greatest_surprise_, telling_surprise) &&
        std::abs(tried.log_density[i] - terrain.usual_level) < usual_fall(dim)) {
      greatest_surprise_ = reading.surprise[i];
      strangest_ = {tried.points.row(i), tried.log_density[i],
                    std::min(std::sqrt(dim) / whitened.scores.row(i).norm(), 1e3)};
    }
    if (rises && errand != Errand::spike && reading.is_home[i]) continue;
    if (is_new) {
      climber = Climber(whitened, i, memory);
    } else {
      climber.update(whitened, i);
    }
    const bool expects_summit = errand == Errand::mark || known.size() * known.symmetry.order() > 1;
    const Index steps_left = (expects_summit ? patience * oldest : oldest) - age;
    if (steps_left >= last_steps) earlier_level = climber.level();
    const bool has_arrived = (!is_new && climber.has_arrived()) ||
                             (steps_left <= 0 && climber.level() < earlier_level + stalled_rise);
    if (has_arrived || steps_left <= 0) {
      leads.push_back({(rises ? tried.points : here).row(i),
                       climber.level() - terrain.shape.log_determinant(), climber.width(),
                       has_arrived, errand == Errand::mark});
    } else {
      still_out.push_back(std::move(out_[i]));
    }
  }
  out_ = std::move(still_out);
  return leads;
}

// A random start at which a chart gives the density would only climb to that chart.
void Scouts::deflate_echoes(Particles& tried, const Reading& reading, const Atlas& known) {
  std::vector<Index> rows;
  for (Index i = 0; i < std::ssize(out_); ++i) {
    Scout& scout = out_[i];
    if (scout.age == 0 && scout.errand == Errand::chance && reading.is_predicted[i])
      scout.errand = Errand::echo;
    if (scout.errand == Errand::echo) rows.push_back(i);
  }
  if (rows.empty() || known.symmetry.order() > 1 ||
      std::ranges::none_of(known.charts, &Chart::is_exact)) {
    tried.log_density(rows).setConstant(-HUGE_VAL);
    return;
  }
  const Particles left = known.deflated(rows_of(tried, rows));
  for (Index i = 0; i < std::ssize(rows); ++i) copy_row(left, i, tried, rows[i]);
}

std::optional<Lead> Scouts::take_strangest() {
  greatest_surprise_ = 0;
  return std::exchange(strangest_, {});
}

void Scouts::Scout::persist(Archive& archive) {
  archive("start", start);
  archive("errand", errand);
  archive("age", age);
  archive("earlier_level", earlier_level);
  if (age > 0) archive("climber", climber);
}

void Scouts::persist(Archive& archive) {
  archive("waiting", waiting_);
  archive("out", out_);
  archive("strangest", strangest_);
  archive("greatest_surprise", greatest_surprise_);
  archive("starts", starts_);
  archive("ruled_out", ruled_out_);
}

}  // namespace radonflow
