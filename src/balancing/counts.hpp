// How far the chosen rows' counts of each value lie from their goals, in columns of few values or
// of categories: Σ (count − goal)². A goal is n times the value's share, rounded up or down at
// random so that its mean is exact. The nearest whole number would never show a rare value.
#pragma once

#include "balancing/exchange.hpp"

namespace radonflow::balancing {

/// A column's distinct values, ascending, and their shares of the sample.
struct Levels {
  Index column;
  std::vector<double> values, shares;

  /// The position of `value`, or the number of values if it is none of them.
  [[nodiscard]] Index find(double value) const;
};

/// Each distinct value of positive weight, ascending, with its share.
Levels levels_of(Index column, const Vector& values, const VectorView& weights);

class CountMismatch final : public Mismatch {
 public:
  /// `line` holds rows of `sample`. n independent draws have a mismatch of about n.
  CountMismatch(const MatrixView& sample, const std::vector<Levels>& columns,
                const IndexVector& line, Index n, Random random);

  void add_leaving_costs(Index first, Costs& costs) override;
  void add_entering_costs(Index leaving, Index first, Costs& costs) override;
  void exchange(Index leaving, Index entering) override;

 private:
  struct Column {
    std::vector<float> errors;  // by level
    std::vector<int> levels;    // by place
  };

  std::vector<Column> columns_;
  float factor_;
};

}  // namespace radonflow::balancing
