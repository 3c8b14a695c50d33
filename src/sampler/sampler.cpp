#include "sampler/sampler.hpp"

#include <cmath>

#include "core/checks.hpp"
#include "core/counted_target.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"
#include "radonflow/radon_flows.hpp"
#include "sampler/diagnosis.hpp"
#include "sampler/flatness.hpp"
#include "sampler/guess.hpp"
#include "search/starts.hpp"
#include "solvers/affine_fit.hpp"
#include "solvers/stein_check.hpp"

namespace radonflow {
namespace {

constexpr Index least_for_each_chain = 32, least_flow_steps = 4;
constexpr Index extras_ratio = 10;  // each check or probe may take one part in so many of the cap
constexpr Index rows_for_each_chain = 8;  // of `init`, among which it finds a start
constexpr Index first_look = 500, least_look = 300;

/// Evenly spaced rows, which repeat if there are too few.
std::vector<Index> spaced(Index count, Index rows) {
  std::vector<Index> chosen(count);
  for (Index i = 0; i < count; ++i) chosen[i] = i * rows / count;
  return chosen;
}

Matrix at_most(Index count, const Matrix& points) {
  return points(spaced(std::min(count, points.rows()), points.rows()), Eigen::indexing::all);
}

Index named_flow_cost(const SampleOptions& options) {
  return options.n_particles.value_or(0) * options.steps.value_or(least_flow_steps);
}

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

/// Why a named flow's particles are worse than independent draws, or nothing. Even a perfect set
/// differs from the pool by the pool's own error.
std::string disagreement(const Reference& reference, const Particles& particles,
                         const Target& target, const Flow& flow) {
  const Index n = particles.points.rows();
  const double allowed = allowed_error(flow, target.dim()) / n;
  const auto found = reference.compare(
      judged_columns(target, particles.points, particles.log_density), particles.weights, allowed);
  const std::string start = "the particles disagree with the warm-up's draws: ";
  if ((found.average <= 2.5 * reference.own_errors() + allowed).all())
    return found.worst > 1 ? start + "one quantity is further off than chance explains" : "";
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
      settings_(options_),
      may_fall_back_(!options_.method),
      warms_up_(warms_up(options_)),
      cap_(settings_.most_gradients),
      warm_up_cap_(cap_) {
  if (!may_fall_back_ && options_.max_gradients) {
    warm_up_cap_ -= std::max(named_flow_cost(options_), options_.steps ? 0 : cap_ / 3);
  } else if (!may_fall_back_) {
    cap_ = INT64_MAX;  // a named flow has its own rule for stopping
  }
  if (!options_.method) options_.method = std::make_shared<RadonSobolev>();
}

bool Sampler::warms_up(const SampleOptions& options) {
  return !options.method || options.init.rows() != options.n_particles;
}

Index Sampler::least_gradients(const SampleOptions& options) {
  const Settings settings(options);
  return (warms_up(options) ? least_for_each_chain * settings.chains : 2 * settings.n_particles) +
         (options.method ? named_flow_cost(options) + Settings::spare_gradients(options) : 0);
}

void Sampler::step(State& state) {
  const CountedTarget target(target_, state.n_gradients,
                             warms_up_ && stage_ != Stage::flowing ? warm_up_cap_ : cap_);
  const Random random = Random(options_.seed).stream(state.steps);
  if (stage_ == Stage::starting) {
    start(state, target, random);
  } else if (stage_ == Stage::warming_up) {
    try {
      warm_up(state, target, random);
    } catch (const OutOfGradients&) {
      give_up(state, {Doubt::no_draws});
    }
  } else if (may_fall_back_) {
    polish(state, target, random);
  } else {
    flow(state, target, random);
  }
  state.is_warming_up = stage_ == Stage::warming_up && state.status == Status::running;
  if (state.status != Status::running && warms_up_) add_findings(state);
}

void Sampler::start(State& state, const Target& target, Random random) {
  const Index extra =
      (warms_up_ ? warm_up_cap_ : cap_ - named_flow_cost(options_) - settings_.n_particles) /
      extras_ratio;
  const auto if_affordable = [&](auto work) { try_within(extra, target, work); };
  if (warms_up_) {
    Matrix& init = options_.init;
    init = at_most(extra, init);
    show(state, find_starts(target, at_most(rows_for_each_chain * settings_.chains, init),
                            settings_.chains, random));
    if (init.size() > 0 && (state.points.rowwise() - state.points.row(0)).isZero(0)) {
      try_within(3 * extra, target, [&](const Target& capped) {
        show(state, scattered(capped, state, random.stream(-1)));
      });
    }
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
    if_affordable([&](const Target& capped) {
      check_gradient(capped, rows_of(state, {0, state.points.rows() - 1}).points);
    });
  }
  if (warms_up_) {
    if (options_.evidence)  // it may refuse
      std::ignore = target_.dropped_constant(at_most(Settings::constant_rows, state.points));
    // Among walls, the rows that are returned must be evaluated once more.
    const bool seeks_walls = may_fall_back_ && cap_ > 3 * settings_.n_particles;
    stages_ = Stages(state, options_.init, settings_, seeks_walls);
    next_look_ = first_look;
    stage_ = Stage::warming_up;
  } else {
    if (!options_.steps && options_.method->moves())
      if_affordable([&](const Target& capped) { show(state, affine_fit(capped, state)); });
    flow_ = TunedFlow(state, options_.steps);
    stage_ = Stage::flowing;
  }
}

void Sampler::warm_up(State& state, const Target& target, Random random) {
  const Budget budget(state.n_gradients, warm_up_cap_);
  if (auto pool = stages_.step(target, settings_, budget, random))
    return start_flow(state, std::move(*pool), random.stream(-6));
  show(state, stages_.chains(target));
  state.message = stages_.activity();
  state.record({{"log_density", state.log_density.mean()}, {"step_size", stages_.step_size()}});
  if (state.n_gradients < next_look_) return;
  next_look_ = 3 * state.n_gradients / 2;
  Finding flat;
  const Index allowance =
      std::min(least_look + state.n_gradients / extras_ratio, budget.left() / extras_ratio);
  try_within(allowance, target, [&](const Target& capped) {
    flat = find_flat_direction(capped, state, random.stream(-7));
  });
  if (flat) give_up(state, flat);
}

// The chains are all that there is to show.
void Sampler::give_up(State& state, const Finding& finding) {
  show(state, rows_of(state, spaced(settings_.n_particles, state.points.rows())));
  pool_.finding = finding;
  state.stop(Status::not_converged, finding.describe());
}

void Sampler::start_flow(State& state, Pool pool, Random random) {
  pool_ = std::move(pool);
  stages_ = {};
  stage_ = Stage::flowing;
  if (may_fall_back_) {
    polish_ = Polish(pool_, options_, cap_ - state.n_gradients, random);
    if (!polish_.obstacle().empty()) return fall_back(state, polish_.obstacle(), random);
  } else {
    pool_.balance_rows(random);
    flow_ = TunedFlow(pool_.rows, pool_.harvest.map, options_.steps);
  }
  show(state, pool_.rows);
  state.method = options_.method->name();
  state.message = "flowing";
}

void Sampler::polish(State& state, const Target& target, Random random) {
  polish_.step(*options_.method, target, random, state);
  if (!polish_.finished()) return;
  std::optional<Particles> points = pool_.mended(polish_.particles(), target, random.stream(-6));
  if (!points) return fall_back(state, "the flow was less accurate than the warm-up", random);
  show(state, std::move(*points));
  state.stop(Status::converged,
             text("the particles agree with the warm-up's draws",
                  pool_.regions > 1 ? text(" in ", pool_.regions, " separate modes") : ""));
}

void Sampler::flow(State& state, const Target& target, Random random) {
  flow_.end_within((cap_ - state.n_gradients) / settings_.n_particles);
  if (!flow_.finished()) {
    flow_.step(*options_.method, target, random);
    flow_.map().points_to_target(flow_.whitened().points, state.points);
    state.weights = flow_.whitened().weights;
    state.record(
        {{"stein_error", stein_error(flow_.whitened())}, {"step_size", flow_.step_size()}});
  }
  if (!flow_.finished()) return;
  show(state, flow_.map().to_target(flow_.whitened()));
  conclude(state, target);
}

void Sampler::conclude(State& state, const Target& target) {
  std::string objection = blamed(pool_).describe();
  if (!warms_up_) {
    objection =
        flow_.met_a_wall() ? wall_obstacle : stein_objection(flow_.whitened(), *options_.method);
  } else if (objection.empty()) {
    objection = disagreement(pool_.harvest.reference, state, target, *options_.method);
  }
  if (!objection.empty()) return state.stop(Status::not_converged, objection);
  state.stop(Status::converged, warms_up_ ? "the particles agree with the warm-up's draws"
                                          : "the particles satisfy Stein's identities");
}

void Sampler::fall_back(State& state, const std::string& reason, Random random) {
  pool_.balance_rows(random);
  show(state, pool_.rows);
  state.method = "warm-up rows";
  if (pool_.finding) return state.stop(Status::not_converged, blamed(pool_).describe());
  state.stop(Status::converged, "fell back on rows of the warm-up: " + reason);
}

void Sampler::add_findings(State& state) const {
  if (pool_.harvest.chains > 0) state_accuracy(state, pool_.harvest, target_);
  const Doubt doubt = pool_.finding.doubt;
  const bool ran_out = doubt == Doubt::no_draws || doubt == Doubt::unfinished_search ||
                       (options_.max_gradients && doubt == Doubt::no_mixing) ||
                       state.n_gradients > 0.8 * warm_up_cap_;
  if (pool_.finding && ran_out)
    state.message += text(". Raise max_gradients from ",
                          settings_.most_gradients + Settings::spare_gradients(options_));
  if (state.converged() || pool_.regions > 1) state.message += ". " + pool_.search_note;
  if (!options_.evidence || pool_.finding) return;
  if (!pool_.log_integral) {
    state.message += ". There is no evidence, since no mixture of Gaussians comes near the target";
    return;
  }
  state.log_evidence = pool_.log_integral;
  state.log_evidence->value +=
      target_.dropped_constant(at_most(Settings::constant_rows, pool_.rows.points));
}

Particles Sampler::regions() const {
  return stage_ == Stage::warming_up ? stages_.all_chains(target_) : pool_.rows;
}

// Chains also start from the user's points again, which may mark regions that were not yet reached.
void Sampler::go_on_from(const Particles& regions) {
  if (!warms_up_) options_.init = Matrix();
  append_rows(options_.init, regions.points);
}

void Sampler::persist(Archive& archive) {
  archive("stage", stage_);
  if (stage_ == Stage::starting) archive("init", options_.init);
  archive("next_look", next_look_);
  archive("stages", stages_);
  archive("flow", flow_);
  archive("polish", polish_);
  archive("pool", pool_);
}

}  // namespace radonflow
