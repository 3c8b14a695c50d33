// A nonlinear map that straightens funnels and ridges. Each coordinate is a location and scale
// function of its parents, and what is left of it may get tails of its own. Default-constructed, it
// is the identity.
#pragma once

#include "maps/conditional.hpp"
#include "maps/graph.hpp"
#include "maps/whitening.hpp"

namespace radonflow {

class Triangular {
 public:
  /// Slopes of a log width, for each standard deviation of its scale.
  static constexpr double telling_slope = 0.1, neck_slope = 0.25;

  /// Fits `draws` in the order of `families`, and replaces them by their images.
  static Triangular fit(Particles& draws, const std::vector<Family>& families,
                        Index most_coefficients);

  [[nodiscard]] bool is_identity() const { return conditionals_.empty(); }

  /// In place. `scores` and `log_density` may be empty.
  void to_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const;
  void from_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const;

  /// The coordinates that set others' widths, and those with heavy tails, ascending.
  [[nodiscard]] std::vector<Index> scales(double least_slope = telling_slope) const;

  void persist(Archive& archive);

 private:
  template <class Body>
  void on_columns(MatrixSpan points, MatrixSpan scores, VectorSpan log_density,
                  const Body& body) const;

  Whitening standard_;  // gives each of the target's coordinates unit spread
  std::vector<Conditional> conditionals_;
  std::vector<std::pair<Index, backend::TailShape>> tails_;
  Index terms_ = 0;  // a measure of the work for one point
};

}  // namespace radonflow
