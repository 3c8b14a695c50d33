#include "sampler/weighing.hpp"

#include <cmath>

#include "adaptation/refit.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"
#include "estimates/bridge.hpp"

namespace radonflow {
namespace {

constexpr Index batch = 256, most_training_draws = 1024;
constexpr double fair_variance = 0.1;  // of log r, at which a thousand draws give an error of 0.005
constexpr double clear_gain = 0.3, outlying = 5, least_use = 0.01;
constexpr Index most_cascade_dim = 256;         // its fit takes d⁴ steps, and more draws than d
constexpr double worth_of_a_sharper_map = 1e5;  // in gradients
constexpr double negligible_error = 0.001;
constexpr double least_overlap = 30;  // in draws, below which the stated error is itself a guess

/// log r with its outliers drawn in, since a bridge bears them well. Its mean is log Z plus the
/// model's divergence, which is about half its variance.
Vector tamed(const Vector& log_ratios) {
  const double middle = quantile(log_ratios, 0.5);
  return log_ratios.cwiseMax(middle - outlying).cwiseMin(middle + outlying);
}

/// Normalises the masses. A chart that owns few of the `draws` for its mass is dropped: its own
/// would add an error, and be too rare to show it.
void weigh_charts(Atlas& atlas, const Matrix& draws) {
  if (atlas.size() > 1) {
    const Matrix terms = atlas.log_terms(draws);
    const Matrix shares = (terms.colwise() - log_row_sums(terms)).transpose();
    const Vector use = normalised(log_row_sums(shares)) - normalised(atlas.log_masses());
    for (Index k = atlas.size() - 1; k >= 0; --k) {
      if (use[k] < std::log(least_use)) atlas.charts.erase(atlas.charts.begin() + k);
    }
  }
  const double log_total = log_sum(atlas.log_masses());
  for (Chart& chart : atlas.charts) chart.log_mass -= log_total;
}

}  // namespace

Weighing::Weighing(Atlas atlas, const Harvest& harvest, const Target& target, const Budget& budget,
                   Random random)
    : atlas_(std::move(atlas)), chains_(harvest.chains), most_proposals_(share * budget.spent()) {
  const bool has_modes = atlas_.size() > 1;
  const Particles x = harvest.map.to_target(harvest.draws);
  weigh_charts(atlas_, atlas_.symmetry.folded(
                           x.points.topRows(std::min(x.points.rows(), most_training_draws))));
  pooled_ = log_ratios_at(atlas_.symmetry.fold(x, random.stream(1)));
  if (harvest.meets_walls || variance(tamed(pooled_)) < fair_variance) return;
  const Index before = budget.spent();
  sharpen(x, has_modes, target,
          budget.less(budget.left() - std::min(budget.left(), most_proposals_) / 4), random);
  most_proposals_ -= budget.spent() - before;
}

// The atlas is a model of one side of a symmetric target, and a cascade is one of the whole.
Vector Weighing::log_ratios_at(const Particles& x) const {
  if (cascade_) return x.log_density - cascade_->log_density(x.points);
  return (x.log_density - atlas_.log_cover(x.points, atlas_.log_terms(x.points))).array() +
         std::log(atlas_.symmetry.order());
}

// A model that is good enough for chains may be poor for a bridge. So a quarter of the chains train
// the best that they can, and are left out if it is worth that.
void Weighing::sharpen(const Particles& draws, bool has_modes, const Target& target,
                       const Budget& budget, Random random) {
  std::vector<Index> training, held_out, rest;
  const Index trainers = chains_ / 4;
  for (Index row = 0; row < pooled_.size(); ++row) {
    if (row % chains_ >= trainers) rest.push_back(row);
  }
  for (const Index row : random.permutation(pooled_.size())) {
    if (row % chains_ >= trainers || std::ssize(training) >= most_training_draws) continue;
    (row % chains_ % 4 == 0 ? held_out : training).push_back(row);
  }
  const Particles others = rows_of(draws, rest);
  Weighing best = *this, next = *this;
  next.chains_ -= trainers;
  const Vector before = tamed(pooled_(rest));
  double least = before.mean() - clear_gain * variance(before) / 2;
  const auto offer = [&] {  // returns whether it is good enough
    next.pooled_ = next.log_ratios_at(others);
    const Vector after = tamed(next.pooled_);
    if (!(after.mean() < least)) return false;
    least = after.mean();
    best = next;
    return variance(after) < fair_variance;
  };
  const auto offer_cascade = [&](const Map& map, const Particles& points) {
    if (target.dim() > most_cascade_dim || !points.log_density.allFinite()) return false;
    next.cascade_.emplace(map, points);
    return offer();
  };

  Particles points = rows_of(draws, training);
  append(points, rows_of(draws, held_out));
  if (has_modes) {
    const Index count = std::min(smeared_points, budget.left());
    if (count >= smeared_points / 4)
      offer_cascade({}, evaluated(target, smeared(points.points, count, random.stream(2))));
  } else if (!offer_cascade({}, points)) {
    Region& region = next.atlas_.charts[0].region;
    refit(region, {rows_of(draws, training), rows_of(draws, held_out)}, worth_of_a_sharper_map,
          target, budget, random.stream(0));
    next.cascade_.reset();
    if (!offer()) offer_cascade(region.map, points);
  }
  *this = std::move(best);
}

bool Weighing::step(const Target& target, const Budget& budget, Random random) {
  const Index count = std::min({batch, most_proposals_ - proposed_.size(), budget.left()}) / 2 * 2;
  if (count <= 0) return false;
  // Each chart gets its share of the pairs, to within one.
  const std::vector<Index> of_pairs =
      systematic_rows(atlas_.log_masses().array().exp(), count / 2, random.stream(0));
  const IndexVector owners =
      IndexVector::NullaryExpr(count, [&](Index i) { return of_pairs[i / 2]; });
  Matrix z = random.normal_matrix(count, target.dim());
  for (Index i = 1; i < count && mirrors_; i += 2) z.row(i) = -z.row(i - 1);
  const Eigen::ArrayXd ratios = log_ratios_at(cascade_ ? evaluated(target, cascade_->drawn(z))
                                                       : atlas_.evaluated_at(target, z, owners));
  proposed_.conservativeResize(proposed_.size() + count);
  proposed_.tail(count) = ratios.isFinite().select(ratios, -HUGE_VAL);
  if (proposed_.size() < 2 * judged_) return true;
  const Bridge found = bridge();
  if (judged_ == 0) mirrors_ = found.pairs_cancel;
  judged_ = proposed_.size();
  return judged_ < 4 * batch || found.variance > negligible_error * negligible_error;
}

Weighing::Bridge Weighing::bridge() const {
  // The chains' draws are taken to be worth half their number, and mirrored ones twice theirs.
  const double log_odds = std::log(pooled_.size() / (mirrors_ ? 4.0 : 2.0) / proposed_.size());
  const auto [log_value, from_pool, from_atlas] = BridgeTerms(pooled_, proposed_, log_odds);
  const Vector of_chains =
      column_means(from_pool.reshaped<Eigen::RowMajor>(Eigen::AutoSize, chains_));
  const double of_pairs =
      relative_variance(from_atlas.reshaped(2, Eigen::AutoSize).colwise().mean());
  return {log_value, relative_variance(of_chains) + of_pairs, from_atlas.sum(),
          of_pairs < relative_variance(from_atlas)};
}

std::optional<Estimate> Weighing::log_integral() const {
  if (proposed_.size() < least_overlap) return {};
  const Bridge found = bridge();
  if (!(found.overlap >= least_overlap)) return {};
  const double rounding = 1e-11 * (1 + std::abs(found.log_value));
  return Estimate{found.log_value, std::sqrt(found.variance) + rounding};
}

void Weighing::persist(Archive& archive) {
  archive("atlas", atlas_);
  archive("cascade", cascade_);
  archive("pooled", pooled_);
  archive("proposed", proposed_);
  archive("mirrors", mirrors_);
  archive("chains", chains_);
  archive("most_proposals", most_proposals_);
  archive("judged", judged_);
}

}  // namespace radonflow
