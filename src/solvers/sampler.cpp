#include "solvers/sampler.hpp"

#include <cmath>

#include "balancing/balanced_rows.hpp"
#include "core/checks.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"
#include "radonflow/radon_flows.hpp"
#include "solvers/affine_fit.hpp"
#include "solvers/stein_check.hpp"
#include "warmup/starts.hpp"

namespace radonflow {
namespace {

// Errors that no longer matter, as shares of those of independent draws. Within them the flow is
// preferred, since it also spreads the particles evenly in ways that marginals do not show.
const Errors negligible{0.01, 0.05, 0.1};
constexpr Index most_default_steps = 32;

void show(State& state, Particles particles) {
  static_cast<Particles&>(state) = std::move(particles);
}

/// No deterministic flow can part particles that coincide, so each start moves a little.
Matrix shaken(const Matrix& points, Random random) {
  const Eigen::ArrayXd spread = column_variances(points).array().sqrt();
  const Vector size =
      (spread > 0).select(1e-6 * spread, 1e-3 * (1 + points.row(0).transpose().array().abs()));
  return points + random.normal_matrix(points.rows(), points.cols()) * size.asDiagonal();
}

/// A funnel's marginals say little of its shape, so its straightened coordinates are matched too.
IndexVector choose_rows(const Pool& pool, Index n, Random random) {
  const std::vector<Index> driven = pool.coordinates.strongly_rescaled();
  if (driven.empty() || !pool.obstacle.empty())
    return balanced_rows(pool.columns, pool.draws.weights, n, random);
  Matrix columns(pool.columns.rows(), pool.columns.cols() + driven.size());
  columns << pool.columns,
      pool.coordinates.points_from_target(pool.draws.points)(Eigen::indexing::all, driven);
  return balanced_rows(columns, pool.draws.weights, n, random);
}

std::string describe_disagreement(const Reference::Disagreement& found, bool on_average, double n) {
  const std::string start = "the particles disagree with the warm-up's draws: ";
  if (!on_average) return start + "one quantity is further off than chance explains";
  constexpr const char* kinds[] = {"means", "variances", "quantiles"};
  Index worst = 0;
  const double error = found.average.maxCoeff(&worst);
  return text(start, "their ", kinds[worst], " are only as good as those of ",
              std::round(1 / error), " independent draws, where more than ", n, " are expected");
}

}  // namespace

Sampler::Sampler(const Target& target, SampleOptions options)
    : target_(target),
      options_(std::move(options)),
      may_fall_back_(!options_.method),
      warms_up_(may_fall_back_ || options_.init.size() == 0) {
  if (!options_.method) options_.method = std::make_shared<RadonSobolev>();
}

void Sampler::step(State& state) {
  const CountedTarget target(target_, state.n_gradients);
  const Random random = Random(options_.seed).stream(state.steps);
  if (stage_ == Stage::starting) {
    start(state, target, random);
  } else if (stage_ == Stage::warming_up) {
    warm_up(state, target, random);
  } else {
    flow(state, target, random);
  }
  state.is_warming_up = stage_ == Stage::warming_up && state.status == Status::running;
}

void Sampler::start(State& state, const Target& target, Random random) {
  if (warms_up_) {
    show(state, find_starts(target, options_.init, Basin::chain_count, random));
    state.method = "warm-up";
  } else {
    show(state, evaluated(target, shaken(options_.init, random)));
    require_defined(state, 0);
    for (Index i = 0; i < state.points.rows(); ++i) {
      require(state.log_density[i] > -INFINITY, "init has zero density in row ", i);
    }
    state.method = options_.method->name();
  }
  if (options_.check_gradient == true) {
    check_gradient(target, rows_of(state, {0, state.points.rows() - 1}).points);
  }
  if (warms_up_) {
    warm_up_ = WarmUp(state, options_.n_particles, /*seeks_walls=*/may_fall_back_);
    stage_ = Stage::warming_up;
  } else {
    if (!options_.steps && options_.method->moves()) show(state, affine_fit(target, state));
    flow_ = TunedFlow(state, options_.steps);
    stage_ = Stage::flowing;
  }
}

void Sampler::warm_up(State& state, const Target& target, Random random) {
  std::optional<Pool> pool = warm_up_.step(target, state.n_gradients, random);
  show(state, warm_up_.current_points(target));
  state.message = warm_up_.activity();
  state.record({{"log_density", state.log_density.mean()}, {"step_size", warm_up_.step_size()}});
  if (pool) start_flow(state, target, std::move(*pool), random.stream(-3));
}

void Sampler::start_flow(State& state, const Target& target, Pool pool, Random random) {
  const IndexVector rows = choose_rows(pool, options_.n_particles, random);
  rows_ = rows_of(pool.draws, {rows.begin(), rows.end()});
  if (pool.obstacle == wall_obstacle) rows_ = evaluated(target, rows_.points);
  reference_ = std::move(pool.reference);
  rows_errors_ =
      reference_.compare(pool.columns(rows, Eigen::seqN(0, pool.columns.cols())), rows_.weights, 0)
          .average;
  doubt_ = pool.doubt;
  warm_up_ = {};
  if (may_fall_back_ && !(pool.obstacle + doubt_).empty()) return fall_back(state, pool.obstacle);

  show(state, rows_);
  state.method = options_.method->name();
  state.message = "flowing";
  flow_ = TunedFlow(rows_, std::move(pool.coordinates), options_.steps);
  if (may_fall_back_) flow_.limit_steps(most_default_steps);
  stage_ = Stage::flowing;
}

void Sampler::flow(State& state, const Target& target, Random random) {
  if (!flow_.finished()) {
    flow_.step(*options_.method, target, random);
    flow_.write_points(state.points);
    state.weights = flow_.whitened().weights;
    state.record({{"stein_error", flow_.stein_error()}, {"step_size", flow_.step_size()}});
  }
  if (flow_.finished()) conclude(state, target);
}

void Sampler::conclude(State& state, const Target& target) {
  show(state, flow_.particles());
  const auto n = static_cast<double>(state.points.rows());
  std::string objection = doubt_;
  if (!warms_up_) {
    objection =
        flow_.met_a_wall() ? wall_obstacle : stein_objection(flow_.whitened(), *options_.method);
  } else if (objection.empty()) {
    // The flow must beat what would take its place: the rows, or else independent draws. Even a
    // perfect set differs from the pool by the pool's own error.
    const Errors rival = may_fall_back_
                             ? Errors(rows_errors_.array() + negligible / n)
                             : Errors::Constant(allowed_error(*options_.method, target.dim()) / n);
    const auto found =
        reference_.compare(judged_columns(target, state), state.weights, rival.maxCoeff());
    // A large error of the pool's could hide a worse flow, and the rows are the safer answer.
    Errors by_chance = 2.5 * reference_.own_errors();
    if (may_fall_back_) by_chance = (1.5 * reference_.own_errors()).min(0.12 / n);
    if (found.worst > 1 || (found.average > by_chance + rival).any()) {
      if (may_fall_back_) return fall_back(state, "the flow was less accurate than the warm-up");
      objection = describe_disagreement(found, (found.average > by_chance + rival).any(), n);
    }
  }
  if (!objection.empty()) return state.stop(Status::not_converged, objection);
  state.stop(Status::converged, warms_up_ ? "the particles agree with the warm-up's draws"
                                          : "the particles satisfy Stein's identities");
}

void Sampler::fall_back(State& state, const std::string& reason) {
  show(state, rows_);
  state.method = "warm-up rows";
  state.stop(doubt_.empty() ? Status::converged : Status::not_converged,
             doubt_.empty() ? "fell back on rows of the warm-up: " + reason : doubt_);
}

Particles Sampler::regions() const {
  return stage_ == Stage::warming_up ? warm_up_.regions(target_) : rows_;
}

// Chains also start from the user's points again, which may mark regions that were not yet reached.
void Sampler::go_on_from(const Particles& regions) {
  if (!warms_up_) options_.init = Matrix();
  append_rows(options_.init, regions.points);
}

void Sampler::persist(Archive& archive) {
  archive("stage", stage_);
  if (stage_ == Stage::starting) archive("init", options_.init);
  archive("warm_up", warm_up_);
  archive("flow", flow_);
  archive("reference", reference_);
  archive("rows", rows_);
  archive("rows_errors", rows_errors_);
  archive("doubt", doubt_);
}

}  // namespace radonflow
