#include "balancing/lottery.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "backend/sort.hpp"

namespace radonflow::balancing {
namespace {

constexpr double most_outermost = 3;

struct Tournament {
  const MatrixView& points;
  Vector fractions;
  Random random;

  /// Takes every fraction among `rows` to 0 or 1, but for that of the row which it returns.
  Index play(std::span<Index> rows) {
    if (rows.size() == 1) return rows[0];
    const Index axis = widest_axis(rows);
    std::stable_sort(rows.begin(), rows.end(),
                     [&](Index a, Index b) { return points(a, axis) < points(b, axis); });
    Index open = play(rows.first(rows.size() / 2)), closed = play(rows.subspan(rows.size() / 2));
    const double sum = fractions[open] + fractions[closed], settled = sum > 1 ? 1 : 0;
    const double rest = sum - settled;
    if (random.uniform() * std::abs(rest - settled) > std::abs(fractions[open] - settled)) {
      std::swap(open, closed);
    }
    fractions[open] = rest;
    fractions[closed] = settled;
    return open;
  }

  [[nodiscard]] Index widest_axis(std::span<const Index> rows) const {
    Eigen::RowVectorXd least = points.row(rows[0]), greatest = least;
    for (const Index row : rows) {
      least = least.cwiseMin(points.row(row));
      greatest = greatest.cwiseMax(points.row(row));
    }
    Index axis = 0;
    (greatest - least).maxCoeff(&axis);
    return axis;
  }
};

}  // namespace

IndexVector lottery(const MatrixView& points, const VectorView& expected, Random random) {
  if (expected.size() == 0) return {};
  const Vector whole = expected.array().floor();
  Tournament tournament{points, expected - whole, random};
  std::vector<Index> rows(expected.size());
  std::iota(rows.begin(), rows.end(), 0);
  double& last = tournament.fractions[tournament.play(rows)];
  last = tournament.random.uniform() < last ? 1 : 0;
  return (whole + tournament.fractions).cast<Index>();
}

IndexVector outermost_rows(const Vector& reach, const Vector& expected, Index n) {
  const Vector depths = -reach;
  Vector sorted(reach.size());
  IndexVector order(reach.size());
  backend::sort(depths.data(), depths.size(), sorted.data(), order.data());
  Index count = 0;
  for (double left = std::min(most_outermost, n / 4.0); left >= expected[order[count]]; ++count)
    left -= expected[order[count]];
  return order.head(count);
}

}  // namespace radonflow::balancing
