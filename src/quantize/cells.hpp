// Weighted values on a line, cut into n cells of equal weight. The i-th smallest of n points should
// stand for the i-th cell.
#pragma once

#include "radonflow/arrays.hpp"

namespace radonflow::compression {

class Cells {
 public:
  /// `weights` sum to 1.
  Cells(const Vector& values, const VectorView& weights, Index n);

  /// The n points nearest the values in W₂. They have the right mean, but too little variance.
  [[nodiscard]] Vector means() const;

  [[nodiscard]] const Vector& sorted() const { return sorted_; }
  [[nodiscard]] const Vector& weights() const { return weights_; }

 private:
  Index n_;
  Vector sorted_, weights_;  // of the values of positive weight
};

/// `Cells::means` for ascending values of equal weight, with a cell for each of `means`.
void write_cell_means(const VectorView& sorted, VectorSpan means);

/// The row that has each rank.
IndexVector ranking(const Vector& values);

}  // namespace radonflow::compression
