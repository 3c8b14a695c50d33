// Limited-memory BFGS (Liu and Nocedal, 1989), with a line search that brackets a step meeting the
// weak Wolfe conditions (Lewis and Overton, 2013). That search needs no smoothness, so it also
// serves objectives with kinks, such as the energy distance, and those that are infinite in places.
#pragma once

#include <deque>
#include <functional>

#include "radonflow/archive.hpp"

namespace radonflow {

class Lbfgs {
 public:
  /// Returns the value at `x`, and writes the gradient, which has the shape of `x`.
  using Objective = std::function<double(const Matrix& x, Matrix& gradient)>;

  /// The first trial moves no entry of `start` by more than `first_move`.
  Lbfgs(Objective objective, Matrix start, double first_move);

  /// One to restore, which evaluates nothing.
  explicit Lbfgs(Objective objective) : objective_(std::move(objective)) {}

  /// Lowers the value and returns true, or returns false if no step can. If the objective throws,
  /// nothing has changed.
  bool step();

  [[nodiscard]] const Matrix& x() const { return here_.x; }
  [[nodiscard]] double value() const { return here_.value; }

  void persist(Archive& archive);

 private:
  struct Point {
    Matrix x, gradient;
    double value = 0;
  };

  /// A past step, the change that it made in the gradient, and their inner product.
  struct Secant {
    Matrix step, change;
    double curvature = 0;

    void persist(Archive& archive);
  };

  [[nodiscard]] Point evaluate(Matrix x) const;
  [[nodiscard]] Matrix descent_direction() const;
  bool search_along(const Matrix& direction);

  Objective objective_;
  double first_move_ = 0;
  Point here_;
  std::deque<Secant> secants_;  // newest first
};

}  // namespace radonflow
