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

void summarise(const VectorView& column, const VectorView& levels, double* row) {
  const Index n = column.size();
  row[0] = column.mean();
  row[1] = std::sqrt((column.array() - row[0]).square().mean());
  if (std::isnan(row[0]) && column.hasNaN()) return;

  backend::Scratch scratch;
  auto sorted = scratch.vector(n);
  backend::sort(column.data(), n, sorted.data());
  for (Index q = 0; q < levels.size(); ++q) row[2 + q] = interpolated(sorted, levels[q] * n - 0.5);
}

void summarise(const VectorView& column, const Vector& weights, const VectorView& levels,
               double* row) {
  const Index n = column.size();
  row[0] = weights.dot(column);
  row[1] = std::sqrt((weights.array() * (column.array() - row[0]).square()).sum());
  if (std::isnan(row[0]) && column.hasNaN()) return;

  Vector sorted(n), middles(n);
  IndexVector order(n);
  backend::sort(column.data(), n, sorted.data(), order.data());
  double below = 0;
  for (Index k = 0; k < n; ++k) {
    middles[k] = below + weights[order[k]] / 2;
    below += weights[order[k]];
  }
  for (Index q = 0; q < levels.size(); ++q) {
    const Index k =
        std::upper_bound(middles.begin(), middles.end(), levels[q]) - middles.begin() - 1;
    const bool is_inside = k >= 0 && k < n - 1;
    const double share = is_inside ? (levels[q] - middles[k]) / (middles[k + 1] - middles[k]) : 0;
    row[2 + q] = interpolated(sorted, static_cast<double>(k) + share);
  }
}

}  // namespace

Matrix summary(const MatrixView& values, const VectorView& levels, const VectorView& weights) {
  const Index n = values.rows(), m = values.cols();
  require(n > 0, "there are no points to summarise");
  require((levels.array() >= 0 && levels.array() <= 1).all(), "levels must lie from 0 to 1");
  const Vector shares = weights.size() > 0 ? normalised_weights("weights", weights, n) : Vector();
  if ((shares.array() == 0).any()) {  // a point with no weight may hold anything
    std::vector<Index> rows;
    for (Index i = 0; i < n; ++i) {
      if (shares[i] > 0) rows.push_back(i);
    }
    return summary(Matrix(values(rows, Eigen::indexing::all)), levels, Vector(shares(rows)));
  }

  backend::Buffer columns(m, n);
  backend::parallel_blocks(n, 256, [&](Index first, Index size) {
    columns.middleCols(first, size) = values.middleRows(first, size).transpose();
  });
  Matrix result = Matrix::Constant(m, 2 + levels.size(), std::nan(""));
  backend::parallel_for(m, [&](Index j) {
    if (shares.size() == 0) {
      summarise(columns.row(j).transpose(), levels, result.row(j).data());
    } else {
      summarise(columns.row(j).transpose(), shares, levels, result.row(j).data());
    }
  });
  return result;
}

}  // namespace radonflow
