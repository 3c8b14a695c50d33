// The draws as the default methods see them.
//
// Distances are taken between scaled values, but a skewed column crowds most of those into one
// spot, where no distance tells their ranks apart. Such a column is blended with its normal scores,
// the more the less they correlate. A column of few values is its scores alone, and a category adds
// indicators.
#pragma once

#include <vector>

#include "balancing/normal_scores.hpp"
#include "quantize/draws.hpp"

namespace radonflow::compression {

class Coordinates {
 public:
  struct Column {
    balancing::NormalScores scores;
    double blend = 0;         ///< the scores' share of the coordinate
    bool is_heavy = false;    ///< whether one of a few points may hold much of the variance
    bool is_crowded = false;  ///< whether distances between its plain values would hide most ranks
    bool is_counted = false;  ///< whether it has few values, or holds categories
  };

  Coordinates(const Draws& draws, const Shortlist& pool);

  /// The normal scores of some rows.
  [[nodiscard]] Matrix scores(const MatrixView& values, const IndexVector& rows) const;

  /// The coordinates of some rows: one for each column, and then the indicators.
  [[nodiscard]] Matrix points(const MatrixView& values, const IndexVector& rows) const;

  /// The coordinates of some values of one column.
  [[nodiscard]] Vector in_column(Index j, const Vector& values) const;

  std::vector<Column> columns;
  std::vector<balancing::Levels> levels;  ///< of the counted columns that are not constant

 private:
  struct Indicator {
    Index column;
    double value;
  };

  void count_levels(const Draws& draws);

  Scaling scaling_;
  std::vector<Indicator> indicators_;
};

}  // namespace radonflow::compression
