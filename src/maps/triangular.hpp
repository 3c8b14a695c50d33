// A nonlinear map that straightens funnels and ridges. Each coordinate is a location and scale
// function of its parents, and what is left of it may get tails of its own. Default-constructed, it
// is the identity.
#pragma once

#include <span>

#include "maps/conditional_fit.hpp"
#include "maps/whitening.hpp"

namespace radonflow {

class Triangular {
 public:
  /// Slopes of a log width, for each standard deviation of its scale.
  static constexpr double telling_slope = 0.1, neck_slope = 0.25;

  /// Fits `draws` in the order of `families`, and replaces them by their images. It starts from the
  /// `earlier` map where it can, and with no families it takes that one's.
  static Triangular fit(Particles& draws, std::vector<Family> families, Index most_coefficients,
                        const Triangular& earlier);

  /// Whether its families are due to be found anew, given these draws.
  [[nodiscard]] bool is_outgrown_by(const Particles& draws) const;

  [[nodiscard]] bool is_identity() const { return conditionals_.empty(); }

  /// In place. `scores` and `log_density` may be empty.
  void to_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const;
  void from_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const;

  /// The coordinates that set others' widths, and those with heavy tails, ascending.
  [[nodiscard]] std::vector<Index> scales(double least_slope = telling_slope) const;

  /// How much each coordinate acts as a scale: the norm of those slopes, or zero.
  [[nodiscard]] Vector scale_weights() const;

  void persist(Archive& archive);

 private:
  [[nodiscard]] bool still_standardises(const Matrix& points) const;
  void fit_conditionals(const std::vector<Family>& families, std::span<const Conditional> earlier,
                        ConditionalLimits limits, bool may_rest, Matrix& points, Matrix& scores,
                        Vector& log_density);

  template <class Body>
  void on_columns(MatrixSpan points, MatrixSpan scores, VectorSpan log_density,
                  const Body& body) const;

  Whitening standard_;  // gives each of the target's coordinates unit spread
  std::vector<Conditional> conditionals_;
  std::vector<std::pair<Index, backend::TailShape>> tails_;
  Index draws_ = 0;  // when its families were found, or zero if it had to be kept simple
};

}  // namespace radonflow
