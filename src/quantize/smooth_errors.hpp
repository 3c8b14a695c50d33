// The squared errors of some points' means of smooth functions of independent inputs.
//
// An input's features φ are its standardised value and square, and the Legendre polynomials of its
// level. Each has mean zero, and so has any product of different inputs' features. A feature of
// degree m weighs 1/m³, as the terms do of a function with a little more than one derivative. The
// error sums three kinds of terms: of one input up to degree 24, of two up to degree 10, and of any
// number up to degree 4. The last is the discrepancy of the kernel Π_j (1 + γ φ(x_j)·φ(y_j)).
// Terms of one input weigh d times as much, since it is in as many pairs. Their weights fall as
// 1/m⁴, or their steep slopes would stall the descent, and the moments weigh ten times more.
//
// A point that is far out in several inputs adds most to these errors, which would drive the points
// onto a shell. One more term keeps each rank of the radius of the normal scores near its quantile.
#pragma once

#include "quantize/coordinates.hpp"
#include "quantize/independent.hpp"
#include "radonflow/discrepancy.hpp"

namespace radonflow::compression {

/// Of equally weighted points, in `Coordinates`.
class SmoothErrors final : public Discrepancy {
 public:
  /// `design` has n points with the right marginals, in the laws' units. Its mean and variance are
  /// the goals where a heavy tail may put the true ones out of reach.
  SmoothErrors(const QuantileGrid& grid, const Coordinates& coordinates, const Matrix& design,
               Random random);

  [[nodiscard]] double value(const MatrixView& points, const VectorView& weights) const override;
  double value_and_gradient(const MatrixView& points, const VectorView& weights,
                            MatrixSpan gradient) const override;

  /// Whether input j has no atoms or gaps, so that it may take any value in its range.
  [[nodiscard]] bool is_continuous(Index j) const { return inputs_[j].is_continuous; }

  /// The value of input j that has this coordinate.
  [[nodiscard]] double value_at(Index j, double coordinate) const;

 private:
  struct Input {
    Vector coordinates, values, levels, reaches;  // ascending, with straight lines between
    double mean = 0, inverse_sd = 0, skewness = 0, inverse_square_sd = 0;
    Vector centres;  // of the features
    bool is_continuous = false;

    /// Writes the features at a coordinate, then the squared score, and their derivatives.
    void features(double coordinate, double* found, double* slopes) const;
    [[nodiscard]] Index piece_of(double coordinate) const;
  };

  /// A row for each point, with one input's leading features after another's.
  struct Features {
    Matrix values, slopes;
  };

  // Each returns its terms' sum, and adds their gradient.
  double add_pairs(const Features& features, MatrixSpan gradient) const;
  double add_radii(const Features& reaches, MatrixSpan gradient) const;
  double add_products(const Features& features, MatrixSpan gradient) const;

  void bound_radii(Index n, Random random);

  std::vector<Input> inputs_;
  Vector least_radii_, greatest_radii_;  // by rank
  double radius_weight_;
  Vector scales_;          // the roots of the features' weights
  Vector single_weights_;  // their further factors in terms of one input
};

}  // namespace radonflow::compression
