#include "balancing/counts.hpp"

#include <algorithm>
#include <cmath>

#include "backend/sort.hpp"

namespace radonflow::balancing {

Index Levels::find(double value) const {
  const auto found = std::lower_bound(values.begin(), values.end(), value);
  return found != values.end() && *found == value ? found - values.begin() : std::ssize(values);
}

Levels levels_of(Index column, const Vector& values, const VectorView& weights) {
  Vector sorted(values.size());
  IndexVector order(values.size());
  backend::sort(values.data(), values.size(), sorted.data(), order.data());
  Levels levels{column, std::vector<double>(values.size()), std::vector<double>(values.size())};
  Index count = 0;
  for (Index rank = 0; rank < values.size(); ++rank) {
    const double weight = weights[order[rank]];
    if (weight == 0) continue;
    if (count == 0 || levels.values[count - 1] != sorted[rank])
      levels.values[count++] = sorted[rank];
    levels.shares[count - 1] += weight;
  }
  levels.values.resize(count);
  levels.shares.resize(count);
  return levels;
}

CountMismatch::CountMismatch(const MatrixView& sample, const std::vector<Levels>& columns,
                             const IndexVector& line, Index n, Random random) {
  // The columns' offsets are spread evenly, so that many rare flags also have the right total.
  const IndexVector strata = random.permutation(std::ssize(columns));
  double variance = 0;
  for (const Levels& levels : columns) {
    const auto stratum = static_cast<double>(strata[std::ssize(columns_)]);
    Column& column = columns_.emplace_back();
    double due = (stratum + random.uniform()) / static_cast<double>(columns.size());
    for (const double share : levels.shares) {
      due += static_cast<double>(n) * share;
      column.errors.push_back(static_cast<float>(-std::floor(due)));
      due -= std::floor(due);
      variance += share * (1 - share);
    }
    column.errors.push_back(0);
    for (const Index row : line) {
      column.levels.push_back(static_cast<int>(levels.find(sample(row, levels.column))));
    }
    for (Index place = 0; place < n; ++place) ++column.errors[column.levels[place]];
  }
  factor_ = static_cast<float>(1 / std::max(variance, 1.0));
}

void CountMismatch::add_leaving_costs(Index first, Costs& costs) {
  for (const auto& [errors, levels] : columns_) {
    for (Index i = 0; i < costs.size(); ++i) costs[i] -= 2 * factor_ * errors[levels[first + i]];
  }
}

void CountMismatch::add_entering_costs(Index leaving, Index first, Costs& costs) {
  std::vector<float> changes;
  for (const auto& [errors, levels] : columns_) {
    const int left = levels[leaving];
    changes = errors;
    for (float& change : changes) change = 2 * factor_ * (change - errors[left] + 1);
    changes[left] = 0;
    for (Index i = 0; i < costs.size(); ++i) costs[i] += changes[levels[first + i]];
  }
}

void CountMismatch::exchange(Index leaving, Index entering) {
  for (auto& [errors, levels] : columns_) {
    --errors[levels[leaving]];
    ++errors[levels[entering]];
    std::swap(levels[leaving], levels[entering]);
  }
}

}  // namespace radonflow::balancing
