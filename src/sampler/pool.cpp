#include "sampler/pool.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "balancing/balanced_rows.hpp"
#include "core/particles.hpp"
#include "sampler/audit.hpp"

namespace radonflow {
namespace {

/// A rejected move repeats a draw. Its weight goes to one copy, so that no point is chosen twice.
Vector weights_without_repeats(const Harvest& harvest) {
  const Matrix& points = harvest.draws.points;
  Vector weights = harvest.draws.weights;
  if (harvest.weights.size() > 0) weights = harvest.weights.rowwise().mean();
  for (Index i = harvest.chains; i < weights.size(); ++i) {
    if (points.row(i) == points.row(i - harvest.chains))
      weights[i] += std::exchange(weights[i - harvest.chains], 0);
  }
  return weights;
}

/// Chains that are stuck may leave fewer than n distinct draws, which are then repeated.
template <class Rows>
std::vector<Index> filled(const Rows& distinct, Index n) {
  std::vector<Index> rows(n);
  for (Index i = 0; i < n; ++i) rows[i] = distinct[i * std::ssize(distinct) / n];
  return rows;
}

}  // namespace

Pool::Pool(Harvest draws, Index n)
    : harvest(std::move(draws)), meets_walls(harvest.meets_walls), finding(harvest.finding) {
  harvest.draws.weights = weights_without_repeats(harvest);
  rows = draws_at(filled(spread_rows(by_chain(), n), n));
}

void Pool::balance_rows(Random random) {
  if (std::exchange(are_rows_balanced, true)) return;
  const Vector& weights = harvest.draws.weights;
  const Index n = rows.points.rows(), count = std::min(n, (weights.array() > 0).count());
  const balancing::JointLaw joint =
      JointView(harvest).law(harvest.columns, count, weights, weights);
  rows = draws_at(filled(balanced_rows(harvest.columns, weights, count, random, joint), n));
}

Index Pool::distinct_draws() const { return (harvest.draws.weights.array() != 0).count(); }

std::vector<Index> Pool::by_chain() const {
  std::vector<Index> order;
  for (Index c = 0; c < harvest.chains; ++c) {
    for (Index row = c; row < harvest.draws.points.rows(); row += harvest.chains)
      order.push_back(row);
  }
  return order;
}

// A repeat hands its turn on, and a second pass takes what is owed at the end.
std::vector<Index> Pool::spread_rows(const std::vector<Index>& among, Index count) const {
  std::vector<Index> chosen, passed;
  for (Index seen = 0; const Index row : among) {
    const bool is_due = ++seen * count / std::ssize(among) > std::ssize(chosen);
    if (harvest.draws.weights[row] != 0) (is_due ? chosen : passed).push_back(row);
  }
  const Index owed = std::min(count - std::ssize(chosen), std::ssize(passed));
  chosen.insert(chosen.end(), passed.begin(), passed.begin() + owed);
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

Particles Pool::draws_at(const std::vector<Index>& chosen) const {
  return harvest.map.to_target(rows_of(harvest.draws, chosen));
}

std::optional<Particles> Pool::mended(Particles flowed, const Target& target, Random random) const {
  const std::optional<BoundedTarget> bounded =
      box.walls() > 0 ? std::optional(box.around(target)) : std::nullopt;
  const Index n = flowed.points.rows();
  const Audit audit(harvest);
  Matrix columns = judged_columns(bounded ? *bounded : target, flowed.points, flowed.log_density);
  std::vector<Index> lost;
  for (Index i = 0; i < n; ++i) {
    if (audit.is_lost(columns.row(i))) lost.push_back(i);
  }
  if (std::ssize(lost) > 1 + n / 8) return {};
  const std::vector<Index> substitutes = spread_rows(by_chain(), std::ssize(lost));
  for (size_t k = 0; k < lost.size(); ++k) {
    copy_row(draws_at({substitutes[k]}), 0, flowed, lost[k]);
    columns.row(lost[k]) = harvest.columns.row(substitutes[k]);
  }

  const std::optional<IndexVector> chosen = audit.choose(
      columns, harvest.map.is_affine() ? Matrix() : harvest.map.points_from_target(flowed.points),
      random);
  if (!chosen) return {};

  std::vector<bool> is_kept(n);
  std::vector<Index> drawn;
  for (const Index row : *chosen) {
    if (row < n) is_kept[row] = true;
    if (row >= n) drawn.push_back(row - n);
  }
  const Particles entering = drawn.empty() ? Particles() : draws_at(drawn);
  for (Index i = 0, next = 0; i < n; ++i) {
    if (!is_kept[i]) copy_row(entering, next++, flowed, i);
  }
  if (bounded) return evaluated(target, bounded->to_box(flowed.points));
  return flowed;
}

void Pool::persist(Archive& archive) {
  archive("harvest", harvest);
  archive("rows", rows);
  archive("are_rows_balanced", are_rows_balanced);
  archive("regions", regions);
  archive("box", box);
  archive("meets_walls", meets_walls);
  archive("finding", finding);
  archive("search_note", search_note);
  archive("log_integral", log_integral);
}

}  // namespace radonflow
