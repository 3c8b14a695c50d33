#include "sampler/weighing.hpp"

#include <cmath>

#include "core/statistics.hpp"

namespace radonflow {
namespace {

constexpr Index batch = 512;
constexpr double negligible_error = 0.002;
constexpr double least_overlap = 30;  // in draws, below which the stated error is itself a guess

/// The squared relative error of the mean of independent terms.
double relative_variance(const Vector& terms) {
  return variance(terms) / ((terms.size() - 1) * terms.mean() * terms.mean());
}

}  // namespace

Weighing::Weighing(Atlas atlas, const Harvest& harvest, const Budget& budget)
    : atlas_(std::move(atlas)), chains_(harvest.chains), most_proposals_(share * budget.spent()) {
  const double log_total = log_row_sums(atlas_.log_masses().transpose())[0];
  for (Chart& chart : atlas_.charts) chart.log_mass -= log_total;
  const Particles x =
      harvest.map.to_target({harvest.draws.points, {}, harvest.draws.log_density, {}});
  pooled_ = x.log_density - log_row_sums(atlas_.log_terms(x.points));
}

bool Weighing::step(const Target& target, const Budget& budget, Random random) {
  const Index count = std::min({batch, most_proposals_ - proposed_.size(), budget.left()});
  if (count == 0) return false;
  const Vector log_masses = atlas_.log_masses();
  IndexVector owners(count);
  for (Index& owner : owners) owner = choose(log_masses, random);
  const Particles x =
      atlas_.evaluated_at(target, random.normal_matrix(count, target.dim()), owners);
  const Eigen::ArrayXd ratios = x.log_density - log_row_sums(atlas_.log_terms(x.points));
  proposed_.conservativeResize(proposed_.size() + count);
  proposed_.tail(count) = ratios.isFinite().select(ratios, -HUGE_VAL);
  if (proposed_.size() < 2 * std::max(judged_, batch)) return true;
  judged_ = proposed_.size();
  const Bridge found = bridge();
  return found.pooled_variance + found.proposed_variance > negligible_error * negligible_error;
}

Weighing::Bridge Weighing::bridge() const {
  // The chains' draws are taken to be worth half their number.
  const double log_odds = std::log(pooled_.size() / 2.0 / proposed_.size());
  double log_value = quantile(pooled_, 0.5);
  Vector from_pool, from_atlas;
  for (int iteration = 0; iteration < 200; ++iteration) {
    from_pool = (1 + (pooled_.array() - log_value + log_odds).exp()).inverse();
    from_atlas = (1 + (log_value - log_odds - proposed_.array()).exp()).inverse();
    const double change = std::log((from_atlas.mean() + 1e-300) / from_pool.mean()) - log_odds;
    log_value += change;
    if (!(std::abs(change) > 1e-10)) break;
  }
  const Vector of_chains =
      column_means(from_pool.reshaped<Eigen::RowMajor>(Eigen::AutoSize, chains_));
  return {log_value, relative_variance(of_chains), relative_variance(from_atlas), from_atlas.sum()};
}

std::optional<Estimate> Weighing::log_integral() const {
  if (proposed_.size() < least_overlap) return {};
  const auto [log_value, pooled_variance, proposed_variance, overlap] = bridge();
  if (!(overlap >= least_overlap)) return {};
  const double rounding = 1e-11 * (1 + std::abs(log_value));
  return Estimate{log_value, std::sqrt(pooled_variance + proposed_variance) + rounding};
}

void Weighing::persist(Archive& archive) {
  archive("atlas", atlas_);
  archive("pooled", pooled_);
  archive("proposed", proposed_);
  archive("chains", chains_);
  archive("most_proposals", most_proposals_);
  archive("judged", judged_);
}

}  // namespace radonflow
