#include "warmup/pooling.hpp"

#include <cmath>
#include <utility>

#include "backend/rows.hpp"
#include "core/checks.hpp"
#include "core/particles.hpp"
#include "warmup/calibration.hpp"

namespace radonflow {
namespace {

constexpr Index most_judged_columns = 2048;
// Trajectories diverge about as often as they should enter the part that they miss. Missing a share
// δ of the mass, five standard deviations out, spoils a variance as having 1/(300 δ²) draws would.
constexpr double tolerable_divergences = 7e-4;
constexpr double funnel_patience = 12;  // trajectories for each effective draw
constexpr double least_wall_rate = 5e-4;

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
  const Index n = particles.points.rows(),
              block = std::clamp<Index>((1 << 18) / target.dim(), 64, 2048);
  Matrix columns;
  for (Index first = 0; first < n; first += block) {
    const Index size = std::min(block, n - first);
    const Matrix values = target.constrain(particles.points.middleRows(first, size));
    const Index kept = std::min(values.cols(), std::max(most_judged_columns, target.dim()));
    if (first == 0) columns = large_matrix(n, kept + 1);
    backend::copy_rows(values.leftCols(kept), columns.block(first, 0, size, kept));
  }
  columns.rightCols(1) = particles.log_density;
  return columns;
}

Pooling::Pooling(std::vector<Basin> basins, Index n_particles, std::string doubt)
    : basins_(std::move(basins)),
      cells_(basins_),
      n_particles_(n_particles),
      columns_(basins_.size()),
      weights_(basins_.size()),
      doubt_(std::move(doubt)) {
  start_pool(0);
}

std::optional<Pool> Pooling::step(const Target& target, bool out_of_time, Random random) {
  if (!fill_pool(target, out_of_time, random)) return {};
  if (active_ + 1 == std::ssize(basins_)) return gather(target, random.stream(-2));
  start_pool(active_ + 1);
  return {};
}

// Effective draws. The pool must be worth several times the particles, to judge or to replace them.
double Pooling::size_goal() const {
  double total = 0;
  for (const Basin& basin : basins_) {
    total += std::exp(rough_log_mass(basin) - rough_log_mass(basins_[active_]));
  }
  return std::max(2000.0, std::max(6.0 * n_particles_, 3000.0) / total);
}

void Pooling::start_pool(Index basin) {
  active_ = basin;
  Basin& active = basins_[basin];
  const Matrix points = active.coordinates().points_to_target(active.chains().points);
  const Index chains = Basin::chain_count * std::clamp<Index>(n_particles_ / 2048, 1, 128);
  const double most_rows = std::max(2.2 * size_goal(), std::min(4e7 / points.cols(), 65536.0));
  active.start_pool(chains, std::max<Index>(most_rows, 5 * n_particles_),
                    cells_.contains(basin, points));
  planned_transitions_ = 0;
}

bool Pooling::fill_pool(const Target& target, bool out_of_time, Random random) {
  Basin& basin = basins_[active_];
  basin.step(TargetInCell(target, cells_, active_), Basin::home_among(basins_.size()), random);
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
  // Divergences that outlast shorter steps mark a funnel. Its neck is visited rarely and for long,
  // so a short pool that happens to have missed it would look best of all.
  if (basin.has_stubborn_divergences()) {
    planned_transitions_ = std::max<Index>(
        planned_transitions_, funnel_patience * size_goal() / basin.chains().points.rows());
  }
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
double Pooling::weigh_pool(const Target& target) {
  const Basin& basin = basins_[active_];
  const Trace& trace = basin.trace();
  Particles draws{backend::copy_of(trace.points()), {}, trace.log_density(), {}};
  const Matrix& columns = columns_[active_] =
      judged_columns(target, basin.coordinates().to_target(std::move(draws)));
  weights_[active_] = Matrix();
  reference_ = Reference(columns, weights_[active_]);
  const double error = reference_.own_errors().maxCoeff();
  // Control variates cannot stand in for chains that have yet to mix.
  const double least = size_goal() * std::max(error / 3, reference_.worst_own_error() / 6);
  if (least > 1) return least;

  const bool is_smooth = basin.wall_rate() < least_wall_rate && doubt_.empty();
  if (auto weights = is_smooth
                         ? calibrated_weights(trace.points(), trace.scores(), basin.coordinates())
                         : std::nullopt) {
    Reference sharper(columns, *weights);
    if ((sharper.own_errors() / reference_.own_errors()).prod() < 1) {
      reference_ = std::move(sharper);
      weights_[active_] = std::move(*weights);
    }
  }
  return size_goal() * reference_.own_errors().maxCoeff();
}

Pool Pooling::gather(const Target& target, Random random) {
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
    const Index rows = draws.points.rows();
    const bool is_plain = weights_[k].size() == 0;
    if (!is_plain) draws.weights = weights_[k].rowwise().mean();
    draws.weights *= shares[k];
    merge_repeats(draws, basins_[k].chains().points.rows(), n_particles_);
    append(pool.draws, std::move(draws));
    if (count == 1) break;
    append_rows(pool.columns, columns_[k]);
    append_rows(weights, shares[k] * (is_plain ? plain_weights(rows) : weights_[k]));
  }
  if (count == 1) pool.columns = std::move(columns_[0]);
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

void Pooling::persist(Archive& archive) {
  archive("basins", basins_);
  archive("cells", cells_);
  archive("n_particles", n_particles_);
  archive("active", active_);
  archive("planned_transitions", planned_transitions_);
  archive("columns", columns_);
  archive("weights", weights_);
  archive("reference", reference_);
  archive("doubt", doubt_);
}

}  // namespace radonflow
