// The star discrepancy by branch and bound. For all corners t in a cell low ≤ t ≤ high, the box
// [0, t] holds the points below `low` and perhaps some undecided ones, and its volume lies between
// those of `low` and `high` (Thiémard, 2001). A cell is split at an undecided point until it cannot
// beat the best box found by more than some slack, and the slack shrinks while work allows.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "backend/threads.hpp"
#include "radonflow/uniformity.hpp"
#include "uniformity/cube.hpp"
#include "uniformity/first_bounds.hpp"
#include "uniformity/sweeps.hpp"

namespace radonflow {
namespace {

constexpr double work_per_effort = 1e8;  // coordinates looked at
constexpr double effort_for_exact = 100;

/// One thread's search of one of the 2^shared_levels branches of the tree of cells.
class Search {
 public:
  static constexpr int shared_levels = 5;

  Search(const MatrixView& x, const Vector& weights, double lower, double slack,
         std::atomic<Index>& work_left)
      : bounds{lower, lower},
        x_(x),
        weights_(weights),
        slack_(slack),
        work_left_(work_left),
        low_(Vector::Zero(x.cols())),
        high_(Vector::Ones(x.cols())) {}

  void run(Index branch) {
    branch_ = branch;
    std::vector<Index> all(x_.rows());
    std::iota(all.begin(), all.end(), 0);
    visit_above(all, 0, 0);
    work_left_ -= work_;
  }

  Bounds bounds;

 private:
  /// Visits the present cell after `low_` has risen, which may have decided some points.
  void visit_above(std::span<Index> points, double inside, int depth) {
    double undecided = 0;
    Index kept = 0;
    for (Index& i : points) {
      bool is_above = false;
      for (Index k = 0; k < x_.cols(); ++k) is_above |= x_(i, k) > low_[k];
      const double weight = weights_[i];
      undecided += weight * is_above;
      inside += weight * !is_above;
      std::swap(i, points[kept]);
      kept += is_above;
    }
    visit(points.first(kept), inside, undecided, depth);
  }

  /// Visits the present cell after `high_[k]` has fallen.
  void visit_below(std::span<Index> points, Index k, double inside, int depth) {
    double undecided = 0;
    Index kept = 0;
    for (Index& i : points) {
      const bool is_below = x_(i, k) < high_[k];
      undecided += weights_[i] * is_below;
      std::swap(i, points[kept]);
      kept += is_below;
    }
    visit(points.first(kept), inside, undecided, depth);
  }

  void visit(std::span<Index> points, double inside, double undecided, int depth) {
    const double least = low_.prod(), most = high_.prod();
    bounds.lower = std::max({bounds.lower, inside - least, most - inside - undecided});
    const double upper = std::max(inside + undecided - least, most - inside);
    if (points.empty() || upper <= bounds.lower + slack_ || !spend(std::ssize(points))) {
      bounds.upper = std::max(bounds.upper, upper);
      return;
    }
    const auto [k, cut] = choose_cut(points);
    const bool is_shared = depth < shared_levels;
    if (!is_shared || (branch_ >> depth & 1) == 1) {
      const double before = std::exchange(low_[k], cut);
      visit_above(points, inside, depth + 1);
      low_[k] = before;
    }
    if (!is_shared || (branch_ >> depth & 1) == 0) {
      const double before = std::exchange(high_[k], cut);
      visit_below(points, k, inside, depth + 1);
      high_[k] = before;
    }
  }

  /// The side that leaves the most points undecided, and a coordinate near the middle of theirs.
  [[nodiscard]] std::pair<Index, double> choose_cut(std::span<const Index> points) const {
    Index side = 0, most = 0;
    double middle = 0;
    for (Index k = 0; k < x_.cols(); ++k) {
      Index count = 0;
      double sum = 0;
      for (const Index i : points) {
        count += x_(i, k) > low_[k];
        sum += std::max(x_(i, k) - low_[k], 0.0);
      }
      if (count > most) std::tie(side, most, middle) = std::tuple(k, count, sum / count);
    }
    double cut = 1;
    for (const Index i : points) {
      const double value = x_(i, side);
      cut = std::min(cut,
                     value + 2.0 * !(value > low_[side] && value - low_[side] >= 0.999 * middle));
    }
    return {side, cut};
  }

  bool spend(Index points) {
    work_ += (points + 8) * x_.cols();
    if (work_ < 100'000) return !is_spent_;
    backend::check_interrupt();
    is_spent_ = (work_left_ -= std::exchange(work_, 0)) < 0;
    return !is_spent_;
  }

  const MatrixView& x_;
  const Vector& weights_;
  double slack_;
  std::atomic<Index>& work_left_;
  Vector low_, high_;
  Index branch_ = 0, work_ = 0;
  bool is_spent_ = false;
};

/// Tightens `bounds` until they meet or the work runs out. A pass that it cuts short is dropped,
/// since how far each branch got depends on timing.
Bounds tighten(const MatrixView& x, const Vector& weights, Bounds bounds, double work) {
  std::atomic<Index> work_left = static_cast<Index>(std::min(work, 1e18));
  // Work grows like slack^−d, so this makes each pass a few times longer than the one before.
  const double shrink = std::pow(0.25, 1.0 / x.cols());
  while (bounds.lower < bounds.upper) {
    const double target = std::min(shrink, 0.95) * (bounds.upper - bounds.lower / 2);
    const double slack = std::max(0.0, target - bounds.lower / 2);
    std::vector<Bounds> found(1 << Search::shared_levels);
    backend::parallel_for(std::ssize(found), [&](Index branch) {
      Search search(x, weights, bounds.lower, slack, work_left);
      try {
        search.run(branch);
      } catch (...) {
        work_left = -1;  // so that an interrupt stops the other threads too
        throw;
      }
      found[branch] = search.bounds;
    });
    if (work_left < 0) break;
    double upper = 0;
    for (const Bounds& branch : found) {
      bounds.lower = std::max(bounds.lower, branch.lower);
      upper = std::max(upper, branch.upper);
    }
    bounds.upper = std::max(bounds.lower, std::min(bounds.upper, upper));
  }
  return bounds;
}

/// The exact value, where a sweep finds it within the work allowed.
std::optional<double> swept(const MatrixView& x, const Vector& x_weights, double work) {
  if (x.cols() == 1 && x_weights.size() == 0) return uniformity::star_on_line(x, {});
  if (x.cols() > 2 || (x.cols() == 2 && std::pow(x.rows(), 1.5) > work)) return {};
  const Vector weights = normalised_weights("x_weights", x_weights, x.rows());
  return (x.cols() == 1 ? uniformity::star_on_line : uniformity::star_in_plane)(x, weights);
}

}  // namespace

Bounds star_discrepancy_bounds(const MatrixView& x, const Vector& x_weights, double effort) {
  require_in_cube(x);
  require_positive("effort", effort);
  const double work = effort * work_per_effort;
  if (const auto exact = swept(x, x_weights, work)) return {*exact, *exact};
  const Vector weights = normalised_weights("x_weights", x_weights, x.rows());
  const double lower = uniformity::climbed_bound(x, weights, std::min(work / 2, 1e12));
  const Bounds lattice = uniformity::lattice_bounds(x, weights, work / 2);
  return tighten(x, weights, {std::max(lower, lattice.lower), std::max(lower, lattice.upper)},
                 work);
}

double star_discrepancy(const MatrixView& x, const Vector& x_weights) {
  require_in_cube(x);
  if (const auto exact = swept(x, x_weights, effort_for_exact * work_per_effort)) return *exact;
  Bounds bounds = star_discrepancy_bounds(x, x_weights, 2);
  // Closing the gap takes very roughly (2·upper/lower − 1)^d times the work so far.
  const double more = std::pow(2 * bounds.upper / bounds.lower - 1, 0.5 * x.cols());
  if (more < 2 * effort_for_exact) {
    const Vector weights = normalised_weights("x_weights", x_weights, x.rows());
    bounds = tighten(x, weights, bounds, effort_for_exact * work_per_effort);
  }
  require(bounds.lower == bounds.upper, "the exact star discrepancy of ", x.rows(), " points in ",
          x.cols(), " dimensions is out of reach. It lies between ", bounds.lower, " and ",
          bounds.upper, ". Use star_discrepancy_bounds or l2_star_discrepancy");
  return bounds.lower;
}

}  // namespace radonflow
