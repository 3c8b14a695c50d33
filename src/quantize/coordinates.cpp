#include "quantize/coordinates.hpp"

#include <algorithm>
#include <cmath>

#include "backend/threads.hpp"
#include "quantize/cells.hpp"

namespace radonflow::compression {
namespace {

constexpr Index most_counted_values = 16, most_indicators_of_a_category = 12;
constexpr double heavy_kurtosis = 8;          // a normal law has 3, and an exponential one 9
constexpr double score_in_deviations = 1.25;  // a normal law's sd over its mean absolute deviation
constexpr double indicator_height = 2;        // two categories lie about as far apart as two draws

/// A uniform column stays straight, and any keeps its gaps.
void describe_shape(const Vector& scaled, const Vector& scores, const Vector& weights,
                    Coordinates::Column& column) {
  const auto standardised = [&](const Vector& values) -> Eigen::ArrayXd {
    const Eigen::ArrayXd offsets = values.array() - weights.dot(values);
    return offsets / std::sqrt((weights.array() * offsets.square()).sum() + 1e-300);
  };
  const Eigen::ArrayXd z = standardised(scaled);
  const double correlation = (weights.array() * z * standardised(scores)).sum();
  column.is_heavy = (weights.array() * z.square().square()).sum() > heavy_kurtosis;
  const double unexplained = 1 - correlation * correlation;
  column.is_crowded = column.is_counted || unexplained > 0.5;
  column.blend = column.is_counted ? 1 : std::clamp(6 * (unexplained - 0.05), 0.0, 0.6);
}

/// Calls write(j, values of column j, place for the outcome) for runs of the rows.
template <class Write>
Matrix by_columns(const MatrixView& values, const IndexVector& rows, const Write& write) {
  Matrix result = large_matrix(rows.size(), values.cols());
  backend::parallel_blocks(rows.size(), 256, [&](Index first, Index size) {
    Eigen::MatrixXd run = values(rows.segment(first, size), Eigen::indexing::all);
    for (Index j = 0; j < values.cols(); ++j) run.col(j) = write(j, run.col(j));
    // In single precision a change of units leaves the same bits, and breaks ties the same way.
    result.middleRows(first, size) = run.cast<float>().cast<double>();
  });
  return result;
}

}  // namespace

Coordinates::Coordinates(const Draws& draws, const Shortlist& pool)
    : columns(draws.values.cols()), scaling_(draws.scaling) {
  for (const Index j : draws.categories) columns[j].is_counted = true;
  std::vector<balancing::Levels> found(columns.size());
  backend::parallel_for(draws.values.cols(), [&](Index j) {
    Column& column = columns[j];
    const Vector values = draws.values(pool.rows, j);
    balancing::Levels own = balancing::levels_of(j, values, pool.weights);
    const Index count = std::ssize(own.values);
    column.is_counted |= count == 1 || count <= std::min(most_counted_values, values.size() / 4);
    column.scores = balancing::NormalScores(own);
    if (!scaling_.is_identity()) {
      describe_shape(in_column(j, values), columns[j].scores.of(values), pool.weights, column);
      column.blend = static_cast<float>(column.blend);
    }
    if (column.is_counted) found[j] = std::move(own);
  });
  for (balancing::Levels& own : found) {
    if (own.values.size() > 1) levels.push_back(std::move(own));
  }
  if (!levels.empty()) count_levels(draws);
}

/// Takes the shares from all the draws, and gives the commonest categories their indicators.
void Coordinates::count_levels(const Draws& draws) {
  backend::parallel_for(std::ssize(levels), [&](Index k) {
    balancing::Levels& own = levels[k];
    Vector shares = Vector::Zero(std::ssize(own.values) + 1);
    for (Index row = 0; row < draws.values.rows(); ++row) {
      shares[own.find(draws.values(row, own.column))] += draws.weights[row];
    }
    shares /= shares.head(shares.size() - 1).sum();
    own.shares.assign(shares.begin(), shares.end() - 1);
  });
  for (const balancing::Levels& own : levels) {
    const Index count = std::ssize(own.values);
    if (count < 3 || (draws.categories.array() != own.column).all()) continue;
    const IndexVector order = ranking(Eigen::Map<const Vector>(own.shares.data(), count));
    for (const Index level : order.tail(std::min(count, most_indicators_of_a_category))) {
      indicators_.push_back({own.column, own.values[level]});
    }
    columns[own.column].blend = 1;
  }
}

Vector Coordinates::in_column(Index j, const Vector& values) const {
  const double blend = columns[j].blend;
  Vector scaled = (values.array() - scaling_.centre()[j]) * scaling_.inverse_scales()[j];
  if (blend == 0) return scaled;
  return (1 - blend) * scaled + blend * score_in_deviations * columns[j].scores.of(values);
}

Matrix Coordinates::scores(const MatrixView& values, const IndexVector& rows) const {
  return by_columns(values, rows,
                    [&](Index j, const Vector& column) { return columns[j].scores.of(column); });
}

Matrix Coordinates::points(const MatrixView& values, const IndexVector& rows) const {
  Matrix points =
      scaling_.is_identity()
          ? scaling_.apply(values, rows)
          : by_columns(values, rows, [&](Index j, const Vector& x) { return in_column(j, x); });
  points.conservativeResize(Eigen::NoChange, points.cols() + std::ssize(indicators_));
  for (Index k = values.cols(); const auto& [column, value] : indicators_) {
    points.col(k++) = indicator_height * (values(rows, column).array() == value).cast<double>();
    points.col(column).setZero();  // the order of the codes means nothing
  }
  return points;
}

}  // namespace radonflow::compression
