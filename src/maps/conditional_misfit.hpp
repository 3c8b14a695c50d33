// The residuals exp(l) a + y of a conditional at some draws, and their derivatives.
#pragma once

#include <array>

#include "maps/conditional.hpp"
#include "maps/least_squares.hpp"

namespace radonflow {

class ConditionalMisfit final : LeastSquares {
 public:
  /// Both must outlive it.
  ConditionalMisfit(const MatrixView& points, const VectorView& scores)
      : points_(points), scores_(scores) {}

  /// Improves the coefficients, and returns the cost.
  double fit(Conditional& row, int most_steps, double tolerance);

  /// Fits only the coefficients of m. The residuals are linear in them, so one step does it.
  void fit_mean(Conditional& row);

  [[nodiscard]] const VectorView& scores() const { return scores_; }

  struct Driver {
    Index parent = 0;
    bool bends = false;  ///< whether it is m that wants its square, and not l that wants it
    double gain = 0;     ///< to first order
  };
  Driver best_driver(const Conditional& row, const std::vector<Index>& parents);

 private:
  using Array = Eigen::ArrayXd;
  struct Gate {
    Array open, bump, softplus, pull;
  };

  const Vector& residuals(const Vector& coefficients) override;
  void jacobian(const Vector& coefficients, const Vector& weights, MatrixSpan rows) override;
  [[nodiscard]] auto x(Index coordinate) const {
    return points_.row(coordinate).transpose().array();
  }

  const MatrixView& points_;
  const VectorView& scores_;
  const Conditional* row_ = nullptr;
  bool holds_scale_ = false;
  std::array<Gate, backend::ConditionalView::most_gates> gates_;
  std::array<Array, backend::ConditionalView::most_forms> values_;
  Array mean_, scaled_mean_, by_mean_, by_log_scale_, pull_;
  Vector scale_, residuals_;
};

}  // namespace radonflow
