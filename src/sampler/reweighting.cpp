#include "sampler/reweighting.hpp"

#include <cmath>
#include <utility>

#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "core/linear_algebra.hpp"
#include "core/statistics.hpp"
#include "estimates/bridge.hpp"
#include "importance/weights.hpp"

namespace radonflow {
namespace {

// Efficiency is the effective size over the calls. A perfect fit has about 0.9.
constexpr double good_efficiency = 0.6, poor_efficiency = 0.06, hopeless_efficiency = 0.025;
constexpr double worthwhile_gain = 1.15;
constexpr double heaviest_tail = 0.7, tolerable_unseen_mass = 0.004;
constexpr Index least_for_a_tail = 1500, most_failures = 3;

/// The points whitened, with the scores of the Gaussian that has their mean and covariance.
void whiten(Harvest& harvest) {
  Particles& draws = harvest.draws;
  const Cloud cloud{draws.points, draws.weights};
  const Matrix covariance = cloud.covariance();
  const Vector scale = covariance.diagonal().cwiseSqrt().cwiseMax(1e-100);
  const auto units = scale.cwiseInverse().eval();
  const Spectrum spectrum(Matrix(units.asDiagonal() * covariance * units.asDiagonal()));
  const Matrix precision = spectrum.with_values(spectrum.values.cwiseMax(1e-12).cwiseInverse());
  draws.scores = -backend::product(Matrix(cloud.offsets() * units.asDiagonal()), precision) *
                 units.asDiagonal();
  Whitening whitening(cloud.mean(), scale);
  whitening.fit(draws, false);
  whitening.recentre(Map(whitening).points_from_target(cloud.mean().transpose()).row(0));
  harvest.map = Map(std::move(whitening));
  draws = harvest.map.from_target(std::move(draws));
}

}  // namespace

Harvest harvest_of(const Calls& calls, const Vector& weights, Index chains, const Target& target) {
  Harvest harvest;
  harvest.chains = chains;
  Calls kept = calls;
  Vector shares = Vector::Constant(calls.size(), 1.0 / calls.size());
  if (weights.size() > 0) {
    // Far out a model's values may overflow. All that is left out has under this share.
    constexpr double negligible = 1e-4;
    const std::vector<Index> rows = heavier_than(weights, negligible / weights.size());
    kept = calls.rows(rows);
    shares = weights(rows) / weights(rows).sum();
    // Each group's estimate is the ratio of sums to first order, so their mean is the whole ratio.
    Matrix own = Matrix::Zero(kept.size(), group_count);
    for (Index i = 0; i < kept.size(); ++i) own(i, rows[i] % group_count) = group_count * shares[i];
    harvest.weights = own + shares * (1 - own.colwise().sum().array()).matrix();
  }
  harvest.columns = judged_columns(target, kept.points, kept.log_density);
  harvest.reference = Reference(harvest.columns, harvest.weights);
  harvest.draws = {std::move(kept.points), std::move(shares), std::move(kept.log_density), {}};
  whiten(harvest);
  return harvest;
}

Matrix Reweighting::ask(const Annealing& annealing, const DensityTask& task, Random random) const {
  const AnnealingPlan& plan = task.plan;
  Index count = annealing.round_size(plan);
  if (calls_.size() > 0) {
    const double growth = std::max(size_goal_, task.goal.worst) / std::max(size(), 1.0) - 1;
    count =
        plan.batch * backend::block_count(1 + calls_.size() * std::min(growth, 1.0), plan.batch);
  }
  return annealing.proposal().draw(count, random);
}

Reweighting::Verdict Reweighting::tell(const Calls& calls, const Annealing& annealing,
                                       const DensityTask& task) {
  const DensityGoal& goal = task.goal;
  calls_.append(calls);
  log_weights_.conservativeResize(calls_.size());
  log_weights_.tail(calls.size()) =
      calls.log_density - annealing.proposal().log_density(calls.points);
  const double found = size(), efficiency = found / calls_.size();
  const bool may_start_again =
      task.budget.left() * std::max(efficiency, poor_efficiency) > goal.worst;

  // Twice the points make a better fit, but these draws are then lost to the answer.
  if (may_start_again && efficiency < good_efficiency && found > annealing.trained_size() / 2 &&
      found < goal.worst * (1 - efficiency / good_efficiency) &&
      efficiency > worthwhile_gain * last_efficiency_) {
    last_efficiency_ = efficiency;
    return Verdict::relearn;
  }
  if (may_start_again && (efficiency < poor_efficiency || has_heavy_tail())) {
    if (failures_++ < most_failures) return Verdict::relearn;
    if (efficiency < hopeless_efficiency || has_heavy_tail()) return Verdict::walk;
  }
  if (found < std::max(size_goal_, goal.worst)) return Verdict::more;
  const double unseen = unseen_mass() / tolerable_unseen_mass;
  if (unseen > 1 && may_start_again) {
    if (failures_++ < most_failures) return Verdict::relearn;
    if (found > 3 * goal.average) return Verdict::walk;
  }
  const double shortfall = std::max(goal.shortfall(harvest(task.target)), std::min(unseen, 2.0));
  size_goal_ = found * shortfall;
  // The groups' errors are noisy, and may not fall at all for a value that is nearly constant.
  return shortfall > 1 && found < 3 * goal.average ? Verdict::more : Verdict::enough;
}

Calls Reweighting::release() {
  log_weights_ = Vector();
  size_goal_ = 0;
  return std::exchange(calls_, {});
}

double Reweighting::size() const {
  return calls_.size() > 0 ? effective_size(shares_of(log_weights_)) : 0;
}

bool Reweighting::is_doubtful() const {
  return has_heavy_tail() || unseen_mass() > 3 * tolerable_unseen_mass;
}

bool Reweighting::has_heavy_tail() const {
  return calls_.size() >= least_for_a_tail && tail_index(log_weights_) > heaviest_tail;
}

// Under a tail of index k, the weights beyond a level w carry k / (1 − k) times w.
double Reweighting::unseen_mass() const {
  const double index = std::min(tail_index(log_weights_), 0.9);
  return shares_of(log_weights_).maxCoeff() * index / (1 - index);
}

Harvest Reweighting::harvest(const Target& target) const {
  return harvest_of(calls_, shares_of(log_weights_), group_count, target);
}

Estimate Reweighting::log_integral() const {
  const Vector shares = shares_of(log_weights_);
  const Vector of_groups = shares.reshaped(group_count, Eigen::AutoSize).rowwise().sum();
  // Student's law with 16 groups, as for the other errors.
  return {log_sum(log_weights_) - std::log(calls_.size()),
          1.09 * std::sqrt(relative_variance(of_groups))};
}

void Reweighting::persist(Archive& archive) {
  archive("calls", calls_);
  archive("log_weights", log_weights_);
  archive("size_goal", size_goal_);
  archive("last_efficiency", last_efficiency_);
  archive("failures", failures_);
}

}  // namespace radonflow
