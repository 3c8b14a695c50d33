#include <cmath>

#include "backend/median.hpp"
#include "backend/sort.hpp"
#include "core/checks.hpp"
#include "radonflow/kernel.hpp"
#include "radonflow/random.hpp"

namespace radonflow {
namespace {

constexpr Index most_rows = 512;

/// Rows at even steps of weight, in the order of their projections on a fixed direction.
Matrix spread_rows(const MatrixView& points, const Vector& weights) {
  const Index n = points.rows();
  if (n <= most_rows && weights.minCoeff() == weights.maxCoeff()) return points;
  const Matrix direction = Random(0).normal_matrix(1, points.cols());
  Vector projections(n), sorted(n);
  IndexVector order(n);
  for (Index i = 0; i < n; ++i) projections[i] = points.row(i).dot(direction.row(0));
  backend::sort(projections.data(), n, sorted.data(), order.data());
  Matrix rows(most_rows, points.cols());
  Index next = 0;
  double passed = 0;
  for (Index i = 0; i < most_rows; ++i) {
    const double level = (static_cast<double>(i) + 0.382) / most_rows;  // never on a row's edge
    while (next + 1 < n && passed + weights[order[next]] < level) passed += weights[order[next++]];
    rows.row(i) = points.row(order[next]);
  }
  return rows;
}

}  // namespace

double median_distance(const MatrixView& points) {
  require_points("x", points);
  if (points.rows() < 2) return 0;
  const auto [lower, upper] = backend::middle_squared_distances(points);
  return (std::sqrt(lower) + std::sqrt(upper)) / 2;
}

double rms_distance(const MatrixView& points) {
  const auto n = static_cast<double>(points.rows());
  if (n < 2) return 0;
  // About the first row, so that coincident points give exactly zero.
  Eigen::RowVectorXd mean = Eigen::RowVectorXd::Zero(points.cols());
  for (Index i = 0; i < points.rows(); ++i) mean += (points.row(i) - points.row(0)) / n;
  double squares = 0;
  for (Index i = 0; i < points.rows(); ++i) {
    squares += (points.row(i) - points.row(0) - mean).squaredNorm();
  }
  return std::sqrt(2 * squares / (n - 1));
}

double typical_distance(const MatrixView& points, const VectorView& weights) {
  const Matrix rows = spread_rows(points, normalised_weights("weights", weights, points.rows()));
  if (const double median = median_distance(rows); median > 0) return median;
  const double rms = rms_distance(points);
  return rms > 0 ? rms : 1;
}

}  // namespace radonflow
