// A triangular map that is fitted to weighted points, and so needs no scores. In some order, each
// standardised coordinate is
//
//   x = m + exp(l) sinh((asinh z + skew) / tail),
//
// where m and l are short sums of functions of the earlier ones. The last factor is Jones and
// Pewsey's (2009) sinh–arcsinh function.
#pragma once

#include <vector>

#include "radonflow/archive.hpp"

namespace radonflow {

/// Functions of a standardised x. All but the first see it as c, clamped to where it had data.
enum class Input { plain, clamped, square, bend /* √(1 + c²) */, gate /* c / bend */ };

/// The values of those functions: a column for each point, and first a row of ones.
struct Inputs {
  static constexpr Index kinds = 5;
  Matrix rows;

  Inputs(Index dim, Index count) : rows(1 + kinds * dim, count) { rows.row(0).setOnes(); }

  static Index row_of(Index coordinate, Input kind) {
    return 1 + kinds * coordinate + static_cast<Index>(kind);
  }
  void set(Index coordinate, const Eigen::ArrayXd& x);
  [[nodiscard]] Eigen::ArrayXd plain(Index coordinate) const {
    return rows.row(row_of(coordinate, Input::plain));
  }
};

/// A weighted sum of products of two rows of `Inputs`.
struct Terms {
  std::vector<Index> left, right;
  Vector coefficients;

  [[nodiscard]] Index size() const { return std::ssize(left); }
  void add(Index first, Index second = 0);

  [[nodiscard]] auto term(Index k, const Inputs& inputs) const {
    return inputs.rows.row(left[k]).cwiseProduct(inputs.rows.row(right[k])).transpose().array();
  }
  [[nodiscard]] Eigen::ArrayXd sum(const Inputs& inputs) const;

  void persist(Archive& archive);
};

/// The law of one coordinate, given the earlier ones.
struct Regression {
  Index coordinate = 0;
  Terms location, log_scale;
  bool is_shaped = false;
  double skew = 0, tail = 1;

  struct Image {
    Eigen::ArrayXd inverse_scale, y, z, log_slope;  ///< y = (x − m) exp(−l), and log ∂z/∂x
  };
  [[nodiscard]] Image from_target(const Inputs& inputs) const;
  [[nodiscard]] Eigen::ArrayXd to_target(const Inputs& inputs, Eigen::ArrayXd z) const;

  /// The coefficients, and then any skew and log tail.
  [[nodiscard]] Index parameters() const {
    return location.size() + log_scale.size() + (is_shaped ? 2 : 0);
  }
  void shift(const VectorView& move);

  /// The slopes of the log density: a row for each parameter, and each column times its factor.
  void differentiate(const Inputs& inputs, const Image& image, const Eigen::ArrayXd& factors,
                     MatrixSpan slopes) const;

  void persist(Archive& archive);
};

class Autoregression {
 public:
  Autoregression() = default;

  /// Independent normal coordinates.
  Autoregression(Vector centre, Vector scale);

  /// By maximum likelihood, with only the terms that the points support. `weights` sum to 1.
  static Autoregression fit(const MatrixView& points, const Vector& weights);

  /// Adjusts the coefficients to the log density too, which tells far more than where points fell.
  /// `log_measure` is that of each weight over the density.
  void refine(const MatrixView& points, const Vector& weights, const Vector& log_measure);

  /// Makes it the map of points that were `turned` by these shares before the fit.
  void set_turns(Vector turns) { turns_ = std::move(turns); }

  /// A map of the same shape with z = 0 at `point`, no wider, whose bulk has about this volume.
  [[nodiscard]] Autoregression around(const MatrixView& point, double log_volume) const;

  [[nodiscard]] Index dim() const { return centre_.size(); }
  [[nodiscard]] const Vector& scale() const { return scale_; }
  [[nodiscard]] Matrix to_target(const MatrixView& z) const;

  /// The points z, and log det ∂z/∂x.
  [[nodiscard]] std::pair<Matrix, Vector> from_target(const MatrixView& x) const;

  /// The log density of the image of N(0, I), less the constant of the dimension.
  [[nodiscard]] Vector log_gaussian(const MatrixView& x) const;

  /// The parameters that were fitted. One that was picked from many counts as several.
  [[nodiscard]] double complexity() const;

  void persist(Archive& archive);

 private:
  Vector turns_, centre_, scale_;
  std::vector<Regression> regressions_;
};

/// The coefficients of the other rows that best give the last.
Vector least_squares_step(const MatrixView& rows);

/// Rolls each coordinate's level Φ(x) round a circle by its share of a turn, which leaves N(0, I)
/// as it is. That joins the two halves of a mode which lies across the ends of an angle's range.
Matrix turned(Matrix points, const Vector& turns);

/// The turns that move the ends to the emptiest level, where both ends hold weight. Else zero.
Vector joining_turns(const MatrixView& points, const Vector& weights);

}  // namespace radonflow
