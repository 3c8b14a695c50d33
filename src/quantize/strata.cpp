#include "quantize/strata.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace radonflow::compression {
namespace {

/// A column's law, with its levels counted in cells, from 0 to n.
class Law {
 public:
  Law(const Cells& cells, Index n) : sorted(cells.sorted()), through_(sorted.size()) {
    const Vector& weights = cells.weights();
    std::partial_sum(weights.begin(), weights.end(), through_.begin());
    through_ *= static_cast<double>(n) / through_[last()];
    const double range = sorted[last()] - sorted[0];
    const auto unit = (sorted.array() - sorted[0]) / range;  // whose squares cannot overflow
    const double unit_mean = (weights.array() * unit).sum();
    mean = sorted[0] + range * unit_mean;
    sd = range * std::sqrt((weights.array() * (unit - unit_mean).square()).sum());
  }

  [[nodiscard]] Index last() const { return sorted.size() - 1; }

  [[nodiscard]] double quantile(double level) const {
    return sorted[std::upper_bound(through_.begin(), through_.end() - 1, level) - through_.begin()];
  }

  /// The first of the sorted values that is not below `value`.
  [[nodiscard]] Index rank_of(double value) const {
    return std::lower_bound(sorted.begin(), sorted.end(), value) - sorted.begin();
  }

  /// The level that lies `share` of the way through the weight of `value`.
  [[nodiscard]] double level_of(double value, double share) const {
    const auto before = [&](Index rank) { return rank > 0 ? through_[rank - 1] : 0; };
    const Index end = std::upper_bound(sorted.begin(), sorted.end(), value) - sorted.begin();
    return std::lerp(before(rank_of(value)), before(end), share);
  }

  [[nodiscard]] double nearest(double value) const {
    const Index above = std::min(rank_of(value), last()), below = std::max<Index>(above - 1, 0);
    const bool is_below = value - sorted[below] < (1 - 1e-6) * (sorted[above] - value);
    return sorted[is_below ? below : above];
  }

  /// Whether most of the way between two values is one wide gap.
  [[nodiscard]] bool has_gap_between(double a, double b) const {
    const double wide = std::max(std::abs(a - b) / 2, sd / 4);
    for (Index rank = rank_of(std::min(a, b)); rank < last() && sorted[rank] < std::max(a, b);
         ++rank) {
      if (sorted[rank + 1] - sorted[rank] > wide) return true;
    }
    return false;
  }

  const Vector& sorted;
  double mean, sd;

 private:
  Vector through_;
};

/// U for one tail: that of the outermost fixed value, so that the lattice passes through it, or
/// else of a row in the outer cell, which is uniform there because the rows are unbiased.
double offset_in_tail(const Law& law, Index n, const Vector& fixed, const Vector& rows, double far,
                      bool is_upper, Random& random) {
  const auto depth = [&](const Vector& values, Index i) {
    const double value = values[is_upper ? values.size() - 1 - i : i];
    const double level = law.level_of(value, random.uniform());
    return is_upper ? static_cast<double>(n) - level : level;
  };
  if (const double outermost = fixed.size() > 0 ? depth(fixed, 0) : 2; outermost < 2) {
    return std::min(outermost, 2 - outermost);
  }
  std::vector<double> inside;
  for (Index i = 0; i < rows.size(); ++i) {
    const double own = depth(rows, i);
    if (own < far) return own;
    if (own >= 1) break;
    inside.push_back(own);
  }
  return inside.empty() ? std::lerp(far, 1.0, random.uniform())
                        : inside[random.below(std::ssize(inside))];
}

/// Distinct cells, in order, nearest to the ascending `levels`: an isotonic regression, by pooling
/// adjacent violators, of the number of empty cells before each.
IndexVector cells_taken(const Vector& levels, Index n) {
  std::vector<std::pair<double, Index>> runs;  // sums and lengths
  for (Index i = 0; i < levels.size(); ++i) {
    std::pair<double, Index> run{levels[i] - 0.5 - static_cast<double>(i), 1};
    for (; !runs.empty() && runs.back().first / runs.back().second > run.first / run.second;
         runs.pop_back()) {
      run = {run.first + runs.back().first, run.second + runs.back().second};
    }
    runs.push_back(run);
  }
  IndexVector cells(levels.size());
  for (Index i = 0; const auto& [sum, length] : runs) {
    const Index empty = std::clamp<Index>(std::llround(sum / length), 0, n - levels.size());
    for (const Index end = i + length; i < end; ++i) cells[i] = empty + i;
  }
  return cells;
}

/// The levels of the lattice that `fixed` leaves. Where a fixed value lies off the lattice, the
/// next one lies off it the other way.
Vector open_levels(const Law& law, Index n, const Vector& fixed, double lower, double upper) {
  const Vector levels = fixed.unaryExpr([&](double value) { return law.level_of(value, 0.5); });
  const IndexVector taken = cells_taken(levels, n);
  Vector open(n - fixed.size());
  double excess = 0;
  for (Index cell = 0, i = 0; cell < n; ++cell) {
    const Index depth = std::min(cell, n - 1 - cell);
    const double offset = depth == cell ? lower : upper;
    const double inward = static_cast<double>(depth) + (depth % 2 == 0 ? offset : 1 - offset);
    const double level = depth == cell ? inward : static_cast<double>(n) - inward;
    if (i < taken.size() && taken[i] == cell) {
      excess = std::clamp(excess + levels[i++] - level, -1.0, 1.0);
    } else {
      const double shift = depth > 1 ? std::clamp(excess, -0.5, 0.5) : 0;
      excess -= shift;
      open[cell - i] = level - shift;
    }
  }
  return open;
}

/// Moves each of `z` by its `room` times a + b z, so that with `others` it has mean 0 and variance
/// 1, as far as a and b of about one cell can do that.
Eigen::ArrayXd with_moments(const Eigen::ArrayXd& z, const Eigen::ArrayXd& room,
                            const Eigen::ArrayXd& others) {
  if (!(room.sum() > 0)) return z;
  const Eigen::ArrayXd side = z.max(-2.0).min(2.0);
  const Eigen::ArrayXd stretch = room * (side - (room * side).sum() / room.sum());
  const double slope = 2 * (stretch * z).sum() + 1e-9;
  Eigen::ArrayXd moved = z;
  double a = 0, b = 0;
  for (int round = 0; round < 6; ++round) {
    b = std::clamp(b - ((moved.square() - 1).sum() + (others.square() - 1).sum()) / slope, -1.5,
                   1.5);
    a = std::clamp(a - (moved.sum() + others.sum()) / room.sum(), -2.0, 2.0);
    moved = z + a * room + b * stretch;
  }
  return moved;
}

}  // namespace

Vector stratified_values(const Cells& cells, Index n, Vector fixed, Vector rows, Index dim,
                         Random random) {
  const Index count = n - fixed.size();
  const Vector& sorted = cells.sorted();
  if (!std::isnormal(sorted[sorted.size() - 1] - sorted[0]))
    return Vector::Constant(count, sorted[0]);
  const Law law(cells, n);
  std::sort(fixed.begin(), fixed.end());
  std::sort(rows.begin(), rows.end());
  const double far = rows.size() > 0 ? std::min(0.25, 1.5 / static_cast<double>(dim)) : 0;
  const double lower = offset_in_tail(law, n, fixed, rows, far, false, random),
               upper = offset_in_tail(law, n, fixed, rows, far, true, random);
  const Vector levels = open_levels(law, n, fixed, lower, upper);

  // A value's room is the width of a cell on its narrower side, and fades in the tails.
  Vector values(count), room(count);
  for (Index i = 0; i < count; ++i) {
    const double level = levels[i], share = level / static_cast<double>(n);
    const double value = law.quantile(level);
    const bool stays = rows.size() > 0 && law.has_gap_between(rows[i], value);
    const double width = std::min(value - law.quantile(level - 1), law.quantile(level + 1) - value);
    const bool is_outermost = level < 1 || level > static_cast<double>(n - 1);
    values[i] = stays ? rows[i] : value;
    room[i] = stays || is_outermost ? 0 : 4 * share * (1 - share) * width / law.sd;
  }
  const auto standardised = [&](const Vector& x) { return (x.array() - law.mean) / law.sd; };
  const Eigen::ArrayXd moved = with_moments(standardised(values), room, standardised(fixed));

  // Each takes the nearest of the column's own values, and hands the difference inward.
  double owed = 0;
  for (Index turn = 0; turn < count; ++turn) {
    const Index i = turn % 2 == 0 ? turn / 2 : count - 1 - turn / 2;
    if (room[i] == 0) continue;
    const double goal = law.mean + law.sd * moved[i], most = law.sd * room[i] / 2;
    values[i] = law.nearest(goal + std::clamp(owed, -most, most));
    owed += goal - values[i];
  }
  std::sort(values.begin(), values.end());
  return values;
}

}  // namespace radonflow::compression
