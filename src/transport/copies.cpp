#include "transport/copies.hpp"

#include <algorithm>

#include "backend/sort.hpp"

namespace radonflow::transport {
namespace {

/// Points in an order that puts copies side by side.
struct Groups {
  Groups(const MatrixView& points, const Weighting& weighting)
      : masses(weighting.masses()), order(points.rows()) {
    const Vector mixture = Vector::LinSpaced(points.cols(), 2, points.cols() + 1).cwiseSqrt();
    const Vector keys = points.lazyProduct(mixture);
    Vector sorted(keys.size());
    backend::sort(keys.data(), keys.size(), sorted.data(), order.data());
    for (Index k = 0; k < order.size(); ++k) {
      if (k == 0 || points.row(order[k]) != points.row(order[k - 1])) {
        starts.push_back(k);
        totals.push_back(0);
      }
      totals.back() += masses[order[k]];
    }
  }

  [[nodiscard]] Matrix distinct(const MatrixView& points) const {
    return points(order(starts), Eigen::indexing::all);
  }

  /// The first point of a group that has mass left.
  Index next(Index group) {
    while (masses[order[starts[group]]] == 0) ++starts[group];
    return order[starts[group]];
  }

  /// A value for each point from one for each group. It must come before any call of `next`.
  [[nodiscard]] Vector spread(const Vector& values) const {
    Vector result(order.size());
    for (Index k = 0, group = 0; k < order.size(); ++k) {
      if (group + 1 < values.size() && k == starts[group + 1]) ++group;
      result[order[k]] = values[group];
    }
    return result;
  }

  std::vector<Mass> masses, totals;  // by point, and by group
  IndexVector order;
  std::vector<Index> starts;
};

}  // namespace

Solution solve_without_copies(const MatrixView& x, const MatrixView& y, const Masses& masses,
                              double p, double reach) {
  if (x.rows() + y.rows() < 200) {  // too few for ties to matter
    return solve_dense(x, masses.x.masses(), y, masses.y.masses(), p, reach);
  }
  Groups from(x, masses.x), to(y, masses.y);
  if (std::ssize(from.totals) == x.rows() && std::ssize(to.totals) == y.rows()) {
    return solve_dense(x, from.masses, y, to.masses, p, reach);
  }
  const Solution merged =
      solve_dense(from.distinct(x), from.totals, to.distinct(y), to.totals, p, reach);
  Solution solution{{}, from.spread(merged.u), to.spread(merged.v)};
  for (auto [source, sink, left] : merged.moves) {
    while (left > 0) {
      const Index i = from.next(source), j = to.next(sink);
      const Mass mass = std::min({left, from.masses[i], to.masses[j]});
      solution.moves.push_back({i, j, mass});
      left -= mass;
      from.masses[i] -= mass;
      to.masses[j] -= mass;
    }
  }
  return solution;
}

}  // namespace radonflow::transport
