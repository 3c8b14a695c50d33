#include <algorithm>
#include <cmath>

#include "backend/buffer.hpp"
#include "backend/sort.hpp"
#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "radonflow/tables.hpp"

namespace radonflow {
namespace {

/// The value at a fractional position among sorted values, which may be infinite.
double interpolated(const VectorView& sorted, double position) {
  position = std::clamp(position, 0.0, static_cast<double>(sorted.size() - 1));
  const auto k = static_cast<Index>(position);
  const double share = position - static_cast<double>(k);
  if (share == 0 || sorted[k] == sorted[k + 1]) return sorted[k];
  return (1 - share) * sorted[k] + share * sorted[k + 1];
}

void equal_quantiles(const VectorView& column, const VectorView& levels, double* quantiles) {
  backend::Buffer buffer(1, column.size());
  auto sorted = buffer.row(0).transpose();
  backend::sort(column.data(), column.size(), sorted.data());
  for (const double level : levels)
    *quantiles++ = interpolated(sorted, level * column.size() - 0.5);
}

void weighted_quantiles(const VectorView& column, const Vector& weights, const VectorView& levels,
                        double* quantiles) {
  const Index n = column.size();
  Vector sorted(n), middles(n);
  IndexVector order(n);
  backend::sort(column.data(), n, sorted.data(), order.data());
  double below = 0;
  for (Index k = 0; k < n; ++k) {
    middles[k] = below + weights[order[k]] / 2;
    below += weights[order[k]];
  }
  for (const double level : levels) {
    const Index k = std::upper_bound(middles.begin(), middles.end(), level) - middles.begin() - 1;
    const double share =
        k < 0 || k == n - 1 ? 0 : (level - middles[k]) / (middles[k + 1] - middles[k]);
    *quantiles++ = interpolated(sorted, static_cast<double>(k) + share);
  }
}

}  // namespace

Matrix summary(const MatrixView& values, const VectorView& levels, const VectorView& weights) {
  require(values.rows() > 0, "there are no points to summarise");
  require((levels.array() >= 0 && levels.array() <= 1).all(), "levels must lie from 0 to 1");
  const Vector all_weights = normalised_weights("weights", weights, values.rows());
  std::vector<Index> rows;  // a point with no weight may hold anything
  rows.reserve(values.rows());
  for (Index i = 0; i < values.rows(); ++i) {
    if (all_weights[i] > 0) rows.push_back(i);
  }
  const Vector shares = all_weights(rows);
  const bool are_equal = shares.minCoeff() == shares.maxCoeff();
  const Index n = shares.size(), m = values.cols();

  backend::Buffer columns(m, n);
  backend::parallel_blocks(n, 256, static_cast<double>(m), [&](Index first, Index size) {
    for (Index j = 0; j < m; ++j) {
      for (Index i = first; i < first + size; ++i) columns(j, i) = values(rows[i], j);
    }
  });
  Matrix result = Matrix::Constant(m, 2 + levels.size(), std::nan(""));
  backend::parallel_rows(m, 5.0 * n, [&](Index j) {
    const VectorView column = columns.row(j).transpose();
    const double mean = result(j, 0) = shares.dot(column);
    result(j, 1) = std::sqrt((shares.array() * (column.array() - mean).square()).sum());
    if (std::isnan(mean) && column.hasNaN()) return;
    double* const quantiles = result.row(j).data() + 2;
    if (are_equal) {
      equal_quantiles(column, levels, quantiles);
    } else {
      weighted_quantiles(column, shares, levels, quantiles);
    }
  });
  return result;
}

}  // namespace radonflow
