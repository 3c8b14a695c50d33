// A target is a distribution known through an unnormalised log density and its gradient, the score.
#pragma once

#include <functional>
#include <memory>

#include "radonflow/arrays.hpp"
#include "radonflow/random.hpp"

namespace radonflow {

class Target {
 public:
  explicit Target(Index dim);
  virtual ~Target() = default;

  [[nodiscard]] Index dim() const { return dim_; }

  /// Evaluates each row of `points`. Where the log density is −∞ the score is ignored.
  virtual void evaluate(const MatrixView& points, VectorSpan log_density,
                        MatrixSpan scores) const = 0;

  /// The log density alone. It is all that a target with no score gives: its `evaluate` throws.
  virtual void evaluate_density(const MatrixView& points, VectorSpan log_density) const;
  [[nodiscard]] virtual bool has_score() const { return true; }

  /// Whether the density is a likelihood times a prior that is N(0, I) in these coordinates.
  [[nodiscard]] virtual bool has_normal_prior() const { return false; }

  /// The values that users see for each point: parameters on their own scale, and whatever the
  /// model derives from them without drawing random numbers.
  [[nodiscard]] virtual Matrix constrain(const MatrixView& points) const { return points; }

  /// Where a search for the bulk may start. By default uniform on [−2, 2] in each coordinate.
  [[nodiscard]] virtual Matrix starting_points(Index count, Random random) const;

  /// Whether the score comes from automatic differentiation. `sample` then does not check it: far
  /// from the bulk, an ODE solver's own error can part the score from the log density.
  [[nodiscard]] virtual bool has_automatic_score() const { return false; }

  /// What `evaluate` leaves out of the log density, and the evidence needs. Throws
  /// `std::invalid_argument` if that is not the same at all of `points`, or cannot be had.
  [[nodiscard]] virtual double dropped_constant(const MatrixView& /*points*/) const { return 0; }

 private:
  Index dim_;
};

/// A target that is evaluated one point at a time, on several threads at once.
class PointwiseTarget : public Target {
 public:
  using Target::Target;

  /// Returns the log density and writes the score.
  virtual double evaluate_point(const VectorView& point, VectorSpan score) const = 0;

  void evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const override;
};

/// A target from a function of one point, which must be safe to call from several threads.
class FunctionTarget final : public PointwiseTarget {
 public:
  using Function = std::function<double(const VectorView& point, VectorSpan score)>;

  FunctionTarget(Index dim, Function function)
      : PointwiseTarget(dim), function_(std::move(function)) {}

  double evaluate_point(const VectorView& point, VectorSpan score) const override {
    return function_(point, score);
  }

 private:
  Function function_;
};

/// A target on a box, seen on an unconstrained scale y with the Jacobian included:
/// x = lower + exp(y), x = upper − exp(y) or x = lower + (upper − lower) / (1 + exp(−y)).
/// Infinite bounds leave a coordinate as it is.
class BoundedTarget final : public Target {
 public:
  BoundedTarget(std::shared_ptr<const Target> inner, Vector lower, Vector upper);

  void evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const override;
  void evaluate_density(const MatrixView& points, VectorSpan log_density) const override;
  [[nodiscard]] bool has_score() const override { return inner_->has_score(); }
  [[nodiscard]] Matrix constrain(const MatrixView& points) const override;

  [[nodiscard]] double dropped_constant(const MatrixView& points) const override {
    return inner_->dropped_constant(to_box(points));
  }

  /// From y to x, and back.
  [[nodiscard]] Matrix to_box(const MatrixView& points) const;
  [[nodiscard]] Matrix unconstrain(const MatrixView& values) const;

 private:
  std::shared_ptr<const Target> inner_;
  Vector lower_, upper_;
};

/// Compares the score with differences of the log density near each row of `points`, and throws
/// `std::invalid_argument`, naming a coordinate, if they disagree.
void check_gradient(const Target& target, const MatrixView& points);

}  // namespace radonflow
