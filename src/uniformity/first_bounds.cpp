#include "uniformity/first_bounds.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include "backend/sort.hpp"
#include "backend/threads.hpp"
#include "radonflow/random.hpp"

namespace radonflow::uniformity {
namespace {

/// Moves one side of a box at a time to its best place.
class Climber {
 public:
  Climber(const MatrixView& x, const Vector& weights)
      : weights_(weights), sorted_(x.cols(), x.rows()), order_(x.size()) {
    backend::parallel_for(x.cols(), [&](Index k) {
      const Vector column = x.col(k);
      backend::sort(column.data(), x.rows(), &sorted_(k, 0), &order_[k * x.rows()]);
    });
  }

  /// Looks for a closed box with too much weight, or an open one with too little.
  [[nodiscard]] double climb(bool is_closed, Random random) const {
    const Index dim = sorted_.rows(), count = sorted_.cols();
    Vector sides(dim);
    IndexVector ends(dim);                  // side k lets in the ranks below ends[k]
    std::vector<Index> barriers(count, 0);  // the number of sides that keep each point out
    const auto bar = [&](Index k, Index change) {
      for (Index rank = ends[k]; rank < count; ++rank) barriers[order_[k * count + rank]] += change;
    };
    for (Index k = 0; k < dim; ++k) {
      sides[k] = std::pow(random.uniform(), 1.0 / dim);
      ends[k] = std::upper_bound(&sorted_(k, 0), &sorted_(k, 0) + count, sides[k]) - &sorted_(k, 0);
      bar(k, 1);
    }
    double best = 0;
    for (Index step = 0; step < sweeps * dim; ++step) {
      const Index k = step % dim;
      bar(k, -1);
      sides[k] = 1;
      const double base = sides.prod();
      double weight = 0, line_best = -1;
      for (Index end = 0; end <= count; ++end) {
        // Stopping among ties only understates the discrepancy.
        const double side =
            is_closed ? (end > 0 ? sorted_(k, end - 1) : 0) : (end < count ? sorted_(k, end) : 1);
        const double value = is_closed ? weight - base * side : base * side - weight;
        if (value > line_best)
          std::tie(line_best, sides[k], ends[k]) = std::tuple(value, side, end);
        if (end == count) break;
        const Index i = order_[k * count + end];
        weight += barriers[i] == 0 ? weights_[i] : 0;
      }
      bar(k, 1);
      best = std::max(best, line_best);
    }
    return best;
  }

  static constexpr Index sweeps = 4;

 private:
  const Vector& weights_;
  Matrix sorted_;
  IndexVector order_;
};

}  // namespace

double climbed_bound(const MatrixView& x, const Vector& weights, double work) {
  const Climber climber(x, weights);
  const double each = 2.0 * Climber::sweeps * (x.rows() + x.cols()) * x.cols();
  // Few points in few dimensions leave little to find.
  const double useful = x.size() * (x.cols() - 1) / 16.0;
  Vector found(static_cast<Index>(std::max(2.0, std::min(useful, work / each))));
  backend::parallel_for(found.size(), [&](Index start) {
    found[start] = climber.climb(start % 2 == 0, Random(start));
  });
  return found.maxCoeff();
}

// A corner in a cell has between the weights, and the volumes, of that cell's two extreme corners.
Bounds lattice_bounds(const MatrixView& x, const Vector& weights, double work) {
  const Index dim = x.cols();
  const double most_cells = std::min({work / dim, 256.0 * x.rows(), 3e7});
  // A power of two makes each point's cell exact.
  const double wanted = std::min(std::pow(most_cells, 1.0 / dim), x.rows() / 8.0);
  if (wanted < 2) return {0, 1};
  const int bits = std::ilogb(wanted);
  const Index side = Index{1} << bits;
  Vector below = Vector::Zero(Index{1} << (bits * dim));  // the weight up to and in each cell
  for (Index i = 0; i < x.rows(); ++i) {
    Index cell = 0;
    for (const double value : x.row(i))
      cell = cell * side + std::min<Index>(value * side, side - 1);
    below[cell] += weights[i];
  }
  Index diagonal = 0;
  for (Index stride = 1; stride < below.size(); diagonal += std::exchange(stride, stride * side)) {
    for (Index cell = 0; cell < below.size(); ++cell) {
      if ((cell & (side - 1) * stride) != 0) below[cell] += below[cell - stride];
    }
  }
  Bounds bounds{0, 0};
  const double width = 1.0 / side;
  for (Index cell = 0; cell < below.size(); ++cell) {
    double least = 1, most = 1;
    for (Index k = 0, rest = cell; k < dim; ++k, rest >>= bits) {
      least *= width * (rest & (side - 1));
      most *= width * ((rest & (side - 1)) + 1);
    }
    const double inside = least > 0 ? below[cell - diagonal] : 0;
    bounds.lower = std::max(bounds.lower, std::abs(below[cell] - most));
    bounds.upper = std::max({bounds.upper, below[cell] - least, most - inside});
  }
  return {bounds.lower, std::max(bounds.lower, std::min(bounds.upper, 1.0))};
}

}  // namespace radonflow::uniformity
