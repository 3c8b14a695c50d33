#include "warmup/warm_up.hpp"

#include <cmath>
#include <utility>

#include "core/checks.hpp"
#include "core/statistics.hpp"
#include "solvers/particles.hpp"
#include "warmup/calibration.hpp"

namespace radonflow {
namespace {

constexpr Index most_judged_columns = 2048;
constexpr Index most_basins = 24, most_dead_ends = 4;
constexpr double negligible_log_mass = 12;
// Trajectories diverge about as often as they should enter the part that they miss. Missing a share
// δ of the mass, five standard deviations out, spoils a variance as having 1/(300 δ²) draws would.
constexpr double tolerable_divergences = 7e-4;
constexpr double least_wall_rate = 5e-4;
// About what NUTS spends at its greatest depth, with four chains of 2000 iterations.
constexpr double gradient_limit = 8e6;

double share_outside(const Cells& cells, Index cell, const Basin& basin) {
  const auto inside =
      cells.contains(cell, basin.coordinates().points_to_target(basin.chains().points));
  return static_cast<double>(std::count(inside.begin(), inside.end(), false)) / inside.size();
}

double best_log_mass(const std::vector<Basin>& basins) {
  double best = -INFINITY;
  for (const Basin& basin : basins) best = std::max(best, rough_log_mass(basin));
  return best;
}

/// A rejected move repeats a draw. Its weight goes to one copy, so that no point is chosen twice,
/// unless that would leave fewer than `needed`.
void merge_repeats(Particles& draws, Index chains, Index needed) {
  Vector merged = draws.weights;
  for (Index i = chains; i < merged.size(); ++i) {
    if (draws.points.row(i) == draws.points.row(i - chains))
      merged[i] += std::exchange(merged[i - chains], 0);
  }
  if ((merged.array() > 0).count() >= needed) draws.weights = merged;
}

}  // namespace

Matrix judged_columns(const Target& target, const Particles& particles) {
  constexpr Index block = 2048;
  const Index n = particles.points.rows();
  Matrix columns;
  for (Index first = 0; first < n; first += block) {
    const Index size = std::min(block, n - first);
    const Matrix values = target.constrain(particles.points.middleRows(first, size));
    const Index kept = std::min(values.cols(), std::max(most_judged_columns, target.dim()));
    if (first == 0) columns.resize(n, kept + 1);
    columns.block(first, 0, size, kept) = values.leftCols(kept);
  }
  columns.rightCols(1) = particles.log_density;
  return columns;
}

Particles find_starts(const Target& target, const Matrix& init, Index count, Random random) {
  constexpr int attempts = 60;
  Particles found, tried;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    Matrix points = init.size() > 0 ? init : target.starting_points(count, random.stream(attempt));
    // The support may be small, or far away, or need every coordinate to have one sign.
    if (attempt >= 4) points *= std::pow(attempt % 2 == 0 ? 2.0 : 0.5, attempt / 4);
    if (attempt >= 4 && attempt % 4 >= 2) points = points.cwiseAbs();
    tried = evaluated(target, std::move(points));
    std::vector<Index> sound;
    for (Index i = 0; i < tried.points.rows(); ++i) {
      if (std::isfinite(tried.log_density[i])) sound.push_back(i);
    }
    if (attempt == 0) found = tried;
    if (!sound.empty()) {
      std::vector<Index> rows(count);
      const Index total = std::ssize(sound);
      for (Index c = 0; c < count; ++c) rows[c] = sound[c * total / count];
      return rows_of(tried, rows);
    }
    if (init.size() > 0) break;
  }
  require_defined(found, 0);
  throw std::invalid_argument(
      text("the density is zero at every starting point, such as ",
           describe_point(found.points.row(0).transpose()),
           ". Pass init with points inside the support, or declare bounds"));
}

WarmUp::WarmUp(const Particles& starts, Index n_particles, bool seeks_walls)
    : n_particles_(n_particles), seeks_walls_(seeks_walls) {
  start(starts);
}

void WarmUp::start(const Particles& starts) {
  starts_ = starts.points;
  Coordinates coordinates(starts.points.cols());
  coordinates.fit_affine(starts, false);
  basins_ = {Basin(starts, std::move(coordinates))};
}

std::optional<Pool> WarmUp::step(const Target& target, Index gradients_so_far, Random random) {
  if (seeks_walls_ && basins_.size() == 1 && basins_[0].phase() == Basin::Phase::settling &&
      basins_[0].trace().transitions() >= 5 && basins_[0].wall_rate() > 10 * least_wall_rate) {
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
  start(evaluated(bounded, bounded.unconstrain(points)));
}

std::optional<Pool> WarmUp::advance(const Target& target, Index gradients_so_far, Random random) {
  const double limit = gradient_limit * std::max(1.0, n_particles_ / 2048.0);
  if (stage_ == Stage::settling) {
    settle(target, gradients_so_far > gradient_limit / 2, random);
  } else if (stage_ == Stage::scouting) {
    scout(target, random);
  } else if (fill_pool(target, gradients_so_far > limit, random)) {
    if (active_ + 1 == std::ssize(basins_)) return gather(target, random.stream(-2));
    start_pool(active_ + 1);
  }
  return {};
}

void WarmUp::settle(const Target& target, bool out_of_time, Random random) {
  Basin& basin = basins_.back();
  basin.step(target, random);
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
    append_rows(first_starts, starts_.topRows(chain_count / 4));
    scouts_ = Scouts(basin.coordinates().affine_part(), first_starts, column_means(starts_));
  } else {
    scouts_.add_basin(
        basin.coordinates().points_to_target(Matrix::Zero(1, target.dim())).row(0).transpose());
  }
  active_ = std::ssize(basins_) - 1;
  cells_ = Cells(basins_);
  stage_ = Stage::scouting;
  if (!basins_.back().mixed()) {
    doubt_ =
        "the chains did not mix. The target may be improper, flat in some direction, or very "
        "badly shaped";
  } else if (std::ssize(basins_) > most_basins) {
    doubt_ = text("the target has more than ", most_basins, " separate modes");
  }
  if (!doubt_.empty() || dead_ends_ >= most_dead_ends || out_of_time) start_pooling();
}

// It is if it holds no mass, or if its chains have run into a basin that is already known.
bool WarmUp::newest_is_a_dead_end() const {
  const double margin = negligible_log_mass + 0.1 * starts_.cols();  // its whitening is still rough
  if (!(rough_log_mass(basins_.back()) > best_log_mass(basins_) - margin)) return true;
  const Cells cells(basins_);
  const Index newest = std::ssize(basins_) - 1;
  if (share_outside(cells, newest, basins_[newest]) > 0.2) return true;
  for (Index k = 0; k < newest; ++k) {
    if (1 - share_outside(cells, newest, basins_[k]) > 0.2) return true;
  }
  return false;
}

void WarmUp::scout(const Target& target, Random random) {
  if (scouts_.has_summit()) {
    const auto starts = scouts_.take_summit(target, chain_count, random);
    if (!starts) return;
    basins_.emplace_back(*starts, scouts_.coordinates());
    active_ = std::ssize(basins_) - 1;
    stage_ = Stage::settling;
  } else if (scouts_.finished()) {
    start_pooling();
  } else {
    const double level = best_log_mass(basins_) - basins_[0].coordinates().log_determinant();
    scouts_.step(target, cells_, level, random);
  }
}

void WarmUp::start_pooling() {
  const double lightest = best_log_mass(basins_) - negligible_log_mass;
  std::erase_if(basins_, [&](const Basin& basin) { return rough_log_mass(basin) < lightest; });
  scouts_ = {};
  cells_ = Cells(basins_);
  columns_.resize(basins_.size());
  weights_.resize(basins_.size());
  stage_ = Stage::pooling;
  start_pool(0);
}

// Effective draws. The pool must be worth several times the particles, to judge or to replace them.
double WarmUp::size_goal() const {
  double total = 0;
  for (const Basin& basin : basins_) {
    total += std::exp(rough_log_mass(basin) - rough_log_mass(basins_[active_]));
  }
  return std::max(2000.0, std::max(6.0 * n_particles_, 3000.0) / total);
}

void WarmUp::start_pool(Index basin) {
  active_ = basin;
  Basin& active = basins_[basin];
  const Index chains = chain_count * std::clamp<Index>(n_particles_ / 2048, 1, 128);
  const auto most_rows = static_cast<Index>(
      std::max(13.0 * n_particles_, std::clamp(4e7 / starts_.cols(), 4096.0, 65536.0)));
  active.start_pool(
      chains, most_rows,
      cells_.contains(basin, active.coordinates().points_to_target(active.chains().points)));
  planned_transitions_ = 0;
}

bool WarmUp::fill_pool(const Target& target, bool out_of_time, Random random) {
  Basin& basin = basins_[active_];
  basin.step(TargetInCell(target, cells_, active_), random);
  if (basin.phase() != Basin::Phase::pooling) {  // it is taking more care
    if (out_of_time || basin.phase() == Basin::Phase::settled) start_pool(active_);
    return false;
  }
  const Trace& trace = basin.trace();
  const bool hopeless = out_of_time || !doubt_.empty();
  const double least_rows =
      hopeless ? 2.0 * n_particles_ : std::max(size_goal(), 2.0 * n_particles_);
  // Divergences end a pool as soon as there are clearly too many.
  const double trajectories = trace.transitions() * basin.chains().points.rows() + 1;
  const double noise = 3 * std::sqrt(tolerable_divergences / trajectories) + 3 / trajectories;
  if (!hopeless && basin.divergence_rate() > tolerable_divergences + noise &&
      basin.take_more_care())
    return false;
  if (trace.rows() < least_rows || (!hopeless && trace.transitions() < planned_transitions_)) {
    return false;
  }

  const bool diverges = basin.divergence_rate() > tolerable_divergences;
  if (diverges && !hopeless && basin.take_more_care()) return false;
  if (diverges && doubt_.empty()) {
    doubt_ =
        text(std::round(1000 * basin.divergence_rate()) / 10,
             "% of trajectories diverge even with short steps, so the chains may miss a narrow "
             "region. Try another parameterisation");
  }

  const double shortfall = weigh_pool(target);
  if (shortfall <= 1 || !doubt_.empty()) return true;
  if (!out_of_time) {
    planned_transitions_ = trace.transitions() * std::clamp(1.1 * shortfall, 1.2, 4.0);
    return false;
  }
  if (size_goal() / shortfall < n_particles_ / static_cast<double>(basins_.size())) {
    doubt_ = text("the chains mix so slowly that they are worth only ",
                  std::round(size_goal() / shortfall), " independent draws");
  }
  return true;
}

// Returns how many times larger the pool should be.
double WarmUp::weigh_pool(const Target& target) {
  const Basin& basin = basins_[active_];
  const Particles draws = basin.trace().draws();
  const Matrix& columns = columns_[active_] =
      judged_columns(target, basin.coordinates().to_target(draws));
  weights_[active_] = plain_weights(columns.rows());
  reference_ = Reference(columns, weights_[active_]);
  const double error = reference_.own_errors().maxCoeff();
  // Control variates cannot stand in for chains that have yet to mix.
  const double least = size_goal() * std::max(error / 3, reference_.worst_own_error() / 6);
  if (least > 1) return least;

  const bool is_smooth = basin.wall_rate() < least_wall_rate && doubt_.empty();
  if (auto weights = is_smooth ? calibrated_weights(draws, basin.coordinates()) : std::nullopt) {
    Reference sharper(columns, *weights);
    if ((sharper.own_errors() / reference_.own_errors()).prod() < 1) {
      reference_ = std::move(sharper);
      weights_[active_] = std::move(*weights);
    }
  }
  return size_goal() * reference_.own_errors().maxCoeff();
}

Pool WarmUp::gather(const Target& target, Random random) {
  const Index count = std::ssize(basins_);
  Vector shares = Vector::Zero(count), variances = Vector::Zero(count);
  for (Index k = 0; k < count && count > 1; ++k) {
    const Mass mass = bridge_mass(TargetInCell(target, cells_, k), basins_[k], random.stream(k));
    shares[k] = mass.log_value;
    variances[k] = mass.log_variance;
  }
  Index heaviest = 0;
  shares = (shares.array() - shares.maxCoeff(&heaviest)).exp();
  shares /= shares.sum();
  if (doubt_.empty() && !((shares.array() * (1 - shares.array()) * variances.array()).sum() <
                          std::max(1.0 / n_particles_, 1e-3))) {
    doubt_ = text("the masses of the target's ", count, " modes could not be measured well");
  }

  Pool pool;
  Matrix weights;
  for (Index k = 0; k < count; ++k) {
    Particles draws = basins_[k].coordinates().to_target(basins_[k].trace().draws());
    draws.weights = shares[k] * weights_[k].rowwise().mean();
    merge_repeats(draws, basins_[k].chains().points.rows(), n_particles_);
    append(pool.draws, draws);
    append_rows(pool.columns, columns_[k]);
    if (count > 1) append_rows(weights, shares[k] * weights_[k]);
  }
  pool.reference = count > 1 ? Reference(pool.columns, weights) : reference_;
  pool.coordinates = basins_[heaviest].coordinates();
  pool.doubt = doubt_;
  if (count > 1) {
    pool.obstacle = text("the target has ", count, " separate modes");
  } else if (basins_[0].wall_rate() >= least_wall_rate) {
    pool.obstacle = wall_obstacle;
  }
  return pool;
}

const char* WarmUp::activity() const {
  if (stage_ == Stage::scouting) return "looking for other modes";
  if (stage_ == Stage::pooling) return "pooling draws";
  return basins_.back().phase() == Basin::Phase::approaching ? "finding the bulk" : "whitening";
}

Particles WarmUp::current_points(const Target& target) const {
  Particles chains = basins_[active_].coordinates().to_target(basins_[active_].chains());
  if (box_.walls() > 0) chains.points = box_.around(target).to_box(chains.points);
  return chains;
}

void WarmUp::persist(Archive& archive) {
  archive("stage", stage_);
  archive("n_particles", n_particles_);
  archive("seeks_walls", seeks_walls_);
  archive("box", box_);
  archive("starts", starts_);
  archive("basins", basins_);
  archive("active", active_);
  archive("dead_ends", dead_ends_);
  archive("scouts", scouts_);
  archive("cells", cells_);
  archive("planned_transitions", planned_transitions_);
  archive("columns", columns_);
  archive("weights", weights_);
  archive("reference", reference_);
  archive("doubt", doubt_);
}

}  // namespace radonflow
