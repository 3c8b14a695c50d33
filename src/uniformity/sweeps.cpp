#include "uniformity/sweeps.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "backend/buffer.hpp"
#include "backend/sort.hpp"
#include "backend/threads.hpp"

namespace radonflow::uniformity {
namespace {

/// One coordinate of the points, ascending and followed by 1.
struct Axis {
  Axis(const MatrixView& x, Index k) : values(x.rows() + 1), order(x.rows()) {
    const Vector column = x.col(k);
    backend::sort(column.data(), x.rows(), values.data(), order.data());
    values[x.rows()] = 1;
  }

  Vector values;
  IndexVector order;
};

/// Consecutive heights of a box, and bounds on their discrepancies as the box widens.
struct Band {
  double lowest, highest;
  double below = 0;                // the weight in the box under the band
  double excess = 0, deficit = 0;  // at least those of a closed box, and of an open one
};

}  // namespace

double star_on_line(const MatrixView& x, const Vector& weights) {
  const Index n = x.rows();
  if (weights.size() == 0) {
    if (x.outerStride() != 1) return star_on_line(Matrix(x), weights);
    backend::Buffer sorted(1, n);
    backend::sort(x.data(), n, sorted.data());
    const double half = 0.5 / static_cast<double>(n);
    return half +
           (sorted.row(0) - Eigen::RowVectorXd::LinSpaced(n, half, 1 - half)).cwiseAbs().maxCoeff();
  }
  const Axis axis(x, 0);
  double largest = 0, inside = 0;
  for (Index rank = 0; rank < n; ++rank) {
    largest = std::max(largest, axis.values[rank] - inside);
    inside += weights[axis.order[rank]];
    largest = std::max(largest, inside - axis.values[rank]);
  }
  return largest;
}

// A band is looked at height by height only when its bounds pass the largest discrepancy so far.
double star_in_plane(const MatrixView& x, const Vector& weights) {
  const Index n = x.rows(), size = 4 + static_cast<Index>(2 * std::sqrt(n));
  const Axis widths(x, 0), heights(x, 1);
  IndexVector ranks(n);
  for (Index rank = 0; rank < n; ++rank) ranks[heights.order[rank]] = rank;
  Vector entered = Vector::Zero(n + 1);  // the weight at each height, once it is within the width
  std::vector<Band> bands;
  for (Index first = 0; first <= n; first += size) {
    bands.push_back({heights.values[first], heights.values[std::min(first + size - 1, n)]});
  }

  double largest = 0, width = 0;
  const auto tighten = [&](Band& band) {
    const Index first = (&band - bands.data()) * size;
    double inside = band.below, excess = -1, deficit = -1;
    for (Index rank = first; rank < std::min(first + size, n + 1); ++rank) {
      const double area = width * heights.values[rank];
      deficit = std::max(deficit, area - inside);
      inside += entered[rank];
      excess = std::max(excess, inside - area);
    }
    band.excess = excess;
    band.deficit = deficit;
    largest = std::max({largest, excess, deficit});
  };
  for (Index next = 0; next <= n; ++next) {
    if (next % 1024 == 0) backend::check_interrupt();
    const double growth = widths.values[next] - width;
    width = widths.values[next];
    for (Band& band : bands) {
      band.excess -= growth * band.lowest;
      band.deficit += growth * band.highest;
      if (band.deficit > largest) tighten(band);
    }
    if (next == n) break;
    const Index rank = ranks[widths.order[next]];
    const double weight = entered[rank] = weights[widths.order[next]];
    auto band = bands.begin() + rank / size;
    if ((band->excess += weight) > largest) tighten(*band);
    while (++band != bands.end()) {
      band->below += weight;
      band->deficit -= weight;
      if ((band->excess += weight) > largest) tighten(*band);
    }
  }
  return largest;
}

}  // namespace radonflow::uniformity
