#include "sampler/density_sampler.hpp"

#include <cmath>
#include <iomanip>
#include <utility>

#include "base/require.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"
#include "importance/weights.hpp"
#include "sampler/diagnosis.hpp"
#include "sampler/pool.hpp"

namespace radonflow {
namespace {

constexpr Index usual_batch = 64, repeated_rows = 3;
constexpr double usual_scale = 3;  // of the start, where there is neither a prior nor a guess
constexpr double tolerable_noise = 0.02, relative_rounding = 1e-5;  // in the log density

AnnealingPlan plan_for(const Target& target, const SampleOptions& options,
                       const Settings& settings) {
  const Index most = settings.most_gradients;
  const Index affordable = group_count * std::max<Index>(most / (64 * group_count), 1);
  // A run takes at least twenty rounds of up to three times this size.
  const double most_size = std::max(most / 60.0, target.dim() + 8.0);
  return {options.batch ? settings.chains : std::min(usual_batch, affordable), most_size};
}

/// With every digit, so that the call can be repeated.
std::string described(const Target& target, const MatrixView& point) {
  const Matrix values = target.constrain(point);
  std::string list;
  for (Index j = 0; j < values.cols(); ++j)
    list += text(j > 0 ? ", " : "", "x[", j, "] = ", std::setprecision(17), values(0, j));
  return list;
}

void show(State& state, const Calls& calls) {
  const Vector weights = Vector::Constant(calls.size(), 1.0 / calls.size());
  static_cast<Particles&>(state) = {calls.points, weights, calls.log_density, {}};
}

}  // namespace

DensitySampler::DensitySampler(const Target& target, SampleOptions options)
    : target_(target),
      seed_(options.seed),
      settings_(options),
      spare_(Settings::spare_gradients(options)),
      plan_(plan_for(target, options, settings_)),
      asked_{std::move(options.init), {}} {
  const Index rows = asked_.size(), most = std::min(rows, settings_.most_gradients / 10);
  std::vector<Index> spaced(most);
  for (Index i = 0; i < most; ++i) spaced[i] = i * rows / most;
  asked_.points = asked_.points(spaced, Eigen::indexing::all).eval();
}

void DensitySampler::step(State& state) {
  if (asked_.log_density.size() < asked_.size()) return evaluate_batch(state);
  is_half_way_ = true;
  const DensityTask task{target_,
                         DensityGoal(settings_.n_particles),
                         plan_,
                         {state.n_gradients, settings_.most_gradients},
                         settings_.wants_evidence};
  digest(state, task, Random(seed_).stream(state.steps));
  state.is_warming_up = state.status == Status::running;
  is_half_way_ = false;
}

void DensitySampler::evaluate_batch(State& state) {
  const Index first = asked_.log_density.size(), left = asked_.size() - first;
  const Index count = left < 2 * plan_.batch ? left : plan_.batch;
  Vector found(count);
  target_.evaluate_density(asked_.points.middleRows(first, count), found);
  for (Index i = 0; i < count; ++i) {
    if (found[i] < INFINITY) continue;
    throw std::invalid_argument(text("the log density is ", std::isnan(found[i]) ? "NaN" : "+inf",
                                     " at ", described(target_, asked_.points.row(first + i)),
                                     ". Return -inf where the density is zero"));
  }
  asked_.log_density.conservativeResize(first + count);
  asked_.log_density.tail(count) = found;
  state.n_gradients += count;
  state.is_warming_up = true;
}

void DensitySampler::digest(State& state, const DensityTask& task, Random random) {
  Calls calls = std::exchange(asked_, {});
  const Index fresh = calls.size() - repeated_.size();
  for (Index i = 0; i < repeated_.size(); ++i) {
    const double before = repeated_.log_density[i], now = calls.log_density[fresh + i];
    require(std::abs(now - before) <= tolerable_noise + relative_rounding * std::abs(before),
            "the log density is noisy: two calls at ", described(target_, repeated_.points.row(i)),
            " differ by ", std::abs(now - before),
            ". Make it a fixed function of the point, as by giving a simulator a fixed seed");
  }
  calls.points.conservativeResize(fresh, Eigen::NoChange);
  calls.log_density.conservativeResize(fresh);
  repeated_ = {};

  const Annealing& annealing = stages_.annealing();
  if (!std::exchange(has_started_, true)) {
    const Calls marks = calls.sound();
    require(marks.size() > 0 || fresh == 0, "init has zero density");
    stages_ = DensityStages(first_path(marks), marks, target_.has_normal_prior());
    state.method = "warm-up";
  } else if (!stages_.tell(calls, task, random.stream(0))) {
    return finish(state, task, random.stream(1));
  }
  state.message = stages_.activity();
  if (annealing.ledger().calls().sound_count() > 0 && !stages_.moves_chains()) {
    show(state, annealing.resample(settings_.n_particles, plan_, random.stream(2)));
    state.record({{"log_density", state.log_density.mean()}, {"beta", annealing.beta()}});
    // Noise hides among the large values of the first round, so it is sought again at the end.
    if (noise_checks_ <= static_cast<Index>(annealing.is_ready())) {
      repeated_ = annealing.resample(repeated_rows, plan_, random.stream(3));
      ++noise_checks_;
    }
  }

  asked_.points = stages_.ask(task, random.stream(4));
  const Index affordable = (task.budget.left() - repeated_.size()) / group_count * group_count;
  if (asked_.size() > affordable) {
    if (affordable <= 0 || stages_.moves_chains()) return finish(state, task, random.stream(1));
    asked_.points.conservativeResize(affordable, Eigen::NoChange);
  }
  if (repeated_.size() > 0) append_rows(asked_.points, repeated_.points);
}

// A guess's size hints at its units.
Path DensitySampler::first_path(const Calls& marks) const {
  const Index dim = target_.dim();
  if (target_.has_normal_prior() || marks.size() == 0)
    return {Vector::Zero(dim), Vector::Constant(dim, target_.has_normal_prior() ? 1 : usual_scale)};
  const Vector centre = column_means(marks.points);
  const Vector scale =
      centre.cwiseAbs().cwiseMax(usual_scale * column_variances(marks.points).cwiseSqrt());
  return {centre, (scale.array() > 0).select(scale, usual_scale)};
}

void DensitySampler::finish(State& state, const DensityTask& task, Random random) {
  auto [harvest, log_integral] = stages_.conclude(task);
  Pool pool(std::move(harvest), settings_.n_particles);
  pool.balance_rows(random);
  show(state, {pool.rows.points, pool.rows.log_density});
  state_accuracy(state, pool.harvest, target_);
  state.log_evidence = log_integral;
  state.method = stages_.is_walking() ? "Metropolis draws" : "importance draws";
  if (pool.finding) {
    const bool ran_out = pool.finding.doubt != Doubt::flat_parameter;
    const Index cap = settings_.most_gradients + spare_;
    return state.stop(
        Status::not_converged,
        pool.finding.describe() + (ran_out ? text(". Raise max_gradients from ", cap) : ""));
  }
  state.stop(Status::converged,
             text(stages_.is_walking() ? "the chains'" : "the weighted",
                  " draws have an effective sample size of ",
                  std::lround(1 / std::max(pool.harvest.reference.own_errors()[2], 1e-9)),
                  settings_.wants_evidence && !log_integral
                      ? ". There is no evidence, since no proposal comes near the target"
                      : ""));
}

void DensitySampler::go_on_from(const Particles& regions) {
  if (regions.points.size() > 0) append_rows(asked_.points, regions.points);
}

void DensitySampler::persist(Archive& archive) {
  require(!is_half_way_, "a step was cut short");
  archive("stages", stages_);
  archive("has_started", has_started_);
  archive("asked", asked_);
  archive("repeated", repeated_);
  archive("noise_checks", noise_checks_);
}

}  // namespace radonflow
