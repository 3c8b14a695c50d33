#include "radonflow/measures.hpp"

#include <cmath>

#include "backend/rows.hpp"
#include "base/summation.hpp"
#include "core/checks.hpp"
#include "measures/line.hpp"

namespace radonflow {
namespace {

constexpr std::string_view overflow =
    "the result overflows: rescale the points, or use a larger bandwidth";

double finite(double value) {
  require(std::isfinite(value), overflow);
  return value;
}

double root(double square) { return std::sqrt(std::max(0.0, square)); }

Vector checked_weights(const std::string& name, const MatrixView& points, const Vector& weights) {
  require_points(name, points);
  return normalised_weights(name + "_weights", weights, points.rows());
}

/// The weight of the pairs that a total covers: 1, or Σ_{i≠j} w_i w_j.
double pair_weight(std::string_view name, const Vector& weights, Pairs pairs) {
  if (pairs == Pairs::all) return 1;
  double before = 0, total = 0;
  for (const double weight : weights) {
    total += 2 * weight * before;
    before += weight;
  }
  require(total > 0, "an unbiased square needs at least two points of positive weight in ", name);
  return total;
}

Matrix gradient_of(const Discrepancy& discrepancy, const MatrixView& x, const Vector& weights) {
  Matrix gradient = large_matrix(x.rows(), x.cols());
  discrepancy.value_and_gradient(x, weights, gradient);
  require(std::isfinite(backend::sum_of_squares(gradient)) || gradient.allFinite(), overflow);
  return gradient;
}

double within(std::string_view name, const Kernel& kernel, const PointSet& x, const Vector& weights,
              Pairs pairs) {
  const double covered = pair_weight(name, weights, pairs);
  return kernel_total(kernel, x, weights, pairs) / covered;
}

/// Checked arguments of MMD between two sets.
struct TwoSets {
  TwoSets(const MatrixView& x, const MatrixView& y, const MeasureOptions& options)
      : x(x),
        y(y),
        a(checked_weights("x", x, options.x_weights)),
        b(checked_weights("y", y, options.y_weights)),
        kernel(options.kernel.value_or(GaussianKernel())) {
    require(x.cols() == y.cols(), "x has ", x.cols(), " columns, but y has ", y.cols());
    if (kernel.family == Kernel::Family::distance) {  // which has no bandwidth to check
      const auto is_large = [](const MatrixView& points) {
        return (points.array().abs() > 1e-140).any();
      };
      require(is_large(x) || is_large(y) || (x.isZero(0) && y.isZero(0)),
              "the points are too small to be squared: rescale them");
    }
    if (kernel.bandwidth) return;
    Matrix pooled = large_matrix(x.rows() + y.rows(), x.cols());
    Vector weights(pooled.rows());
    pooled << x, y;
    weights << a / a.maxCoeff(), b / b.maxCoeff();
    kernel = kernel.or_bandwidth(typical_distance(pooled, weights));
  }

  [[nodiscard]] double square(Pairs pairs) const {
    if (pairs == Pairs::all && x.rows() == y.rows() && x == y && a == b) return 0;
    if (kernel.family == Kernel::Family::distance && x.cols() == 1) return energy_on_a_line(pairs);
    const PointSet xs(x), ys(y);
    const double across = x.rows() >= y.rows() ? accurate_dot(a, kernel_sums(kernel, xs, ys, b))
                                               : accurate_dot(b, kernel_sums(kernel, ys, xs, a));
    return finite((within("x", kernel, xs, a, pairs) - across) +
                  (within("y", kernel, ys, b, pairs) - across));
  }

  /// 2∫(F − G)² for the distribution functions F and G, in which E|X − X′| = 2∫F(1 − F).
  [[nodiscard]] double energy_on_a_line(Pairs pairs) const {
    const CdfIntegrals integrals = cdf_integrals(x, a, y, b);
    const double x_excess = 1 / pair_weight("x", a, pairs) - 1;
    const double y_excess = 1 / pair_weight("y", b, pairs) - 1;
    return finite(2 * (integrals.squared_gap - x_excess * integrals.x_spread -
                       y_excess * integrals.y_spread));
  }

  [[nodiscard]] Matrix gradient() const {
    return gradient_of(MMD(kernel_mean(kernel, y, b)), x, a);
  }

  const MatrixView &x, &y;
  Vector a, b;
  Kernel kernel;
};

/// Checked arguments of MMD to a target.
struct SetAndTarget {
  SetAndTarget(const MatrixView& x, const Target& y, const MeasureOptions& options)
      : x(x),
        a(checked_weights("x", x, options.x_weights)),
        mean(kernel_mean(options.kernel.value_or(GaussianKernel()), y)) {
    require(options.y_weights.size() == 0, "y_weights are for points, but y is a target");
  }

  [[nodiscard]] double square(Pairs pairs) const {
    const double across = accurate_dot(a, mean->values(x));
    return finite((within("x", mean->kernel(), PointSet(x), a, pairs) - across) +
                  (mean->total() - across));
  }

  [[nodiscard]] Matrix gradient() const { return gradient_of(MMD(mean), x, a); }

  const MatrixView& x;
  Vector a;
  std::shared_ptr<const KernelMean> mean;
};

MeasureOptions for_energy(MeasureOptions options) {
  require(!options.kernel, "the energy distance takes no kernel");
  options.kernel = DistanceKernel();
  return options;
}

Kernel stein_base(const MatrixView& x, const Vector& weights, const MeasureOptions& options) {
  require(options.y_weights.size() == 0, "KSD takes no y_weights");
  const Kernel kernel = options.kernel.value_or(IMQKernel());
  return kernel.bandwidth ? kernel : kernel.or_bandwidth(typical_distance(x, weights));
}

double ksd_square(const MatrixView& x, const MatrixView& scores, const MeasureOptions& options,
                  Pairs pairs) {
  const Vector weights = checked_weights("x", x, options.x_weights);
  require_points("scores", scores);
  const double covered = pair_weight("x", weights, pairs);
  const Kernel kernel = stein_base(x, weights, options);
  return finite(stein_total(kernel, PointSet(x, scores), weights, pairs) / covered);
}

Matrix checked_scores(const MatrixView& x, const Target& target) {
  require_points("x", x);
  require(x.cols() == target.dim(), "x has ", x.cols(), " columns, but the target has dimension ",
          target.dim());
  Vector log_density(x.rows());
  Matrix scores(x.rows(), x.cols());
  target.evaluate(x, log_density, scores);
  for (Index i = 0; i < x.rows(); ++i) {
    require(std::isfinite(log_density[i]), "the target's log density is ", log_density[i],
            " at row ", i, " of x, so there is no score for KSD");
  }
  require_points("the target's score at x", scores);
  return scores;
}

}  // namespace

Kernel mmd_kernel(const MatrixView& x, const MatrixView& y, const MeasureOptions& options) {
  return TwoSets(x, y, options).kernel;
}

double mmd(const MatrixView& x, const MatrixView& y, const MeasureOptions& options) {
  return root(TwoSets(x, y, options).square(Pairs::all));
}
double mmd_squared_unbiased(const MatrixView& x, const MatrixView& y,
                            const MeasureOptions& options) {
  return TwoSets(x, y, options).square(Pairs::distinct);
}
Matrix mmd_squared_gradient(const MatrixView& x, const MatrixView& y,
                            const MeasureOptions& options) {
  return TwoSets(x, y, options).gradient();
}

double mmd(const MatrixView& x, const Target& y, const MeasureOptions& options) {
  return root(SetAndTarget(x, y, options).square(Pairs::all));
}
double mmd_squared_unbiased(const MatrixView& x, const Target& y, const MeasureOptions& options) {
  return SetAndTarget(x, y, options).square(Pairs::distinct);
}
Matrix mmd_squared_gradient(const MatrixView& x, const Target& y, const MeasureOptions& options) {
  return SetAndTarget(x, y, options).gradient();
}

double energy_distance(const MatrixView& x, const MatrixView& y, const MeasureOptions& options) {
  return mmd(x, y, for_energy(options));
}
double energy_squared_unbiased(const MatrixView& x, const MatrixView& y,
                               const MeasureOptions& options) {
  return mmd_squared_unbiased(x, y, for_energy(options));
}
Matrix energy_squared_gradient(const MatrixView& x, const MatrixView& y,
                               const MeasureOptions& options) {
  return mmd_squared_gradient(x, y, for_energy(options));
}

double energy_distance(const MatrixView& x, const Target& y, const MeasureOptions& options) {
  return mmd(x, y, for_energy(options));
}
double energy_squared_unbiased(const MatrixView& x, const Target& y,
                               const MeasureOptions& options) {
  return mmd_squared_unbiased(x, y, for_energy(options));
}
Matrix energy_squared_gradient(const MatrixView& x, const Target& y,
                               const MeasureOptions& options) {
  return mmd_squared_gradient(x, y, for_energy(options));
}

double ksd(const MatrixView& x, const MatrixView& scores, const MeasureOptions& options) {
  return root(ksd_square(x, scores, options, Pairs::all));
}
double ksd_squared_unbiased(const MatrixView& x, const MatrixView& scores,
                            const MeasureOptions& options) {
  return ksd_square(x, scores, options, Pairs::distinct);
}

double ksd(const MatrixView& x, const Target& target, const MeasureOptions& options) {
  return ksd(x, checked_scores(x, target), options);
}
double ksd_squared_unbiased(const MatrixView& x, const Target& target,
                            const MeasureOptions& options) {
  return ksd_squared_unbiased(x, checked_scores(x, target), options);
}
Matrix ksd_squared_gradient(const MatrixView& x, const Target& target,
                            const MeasureOptions& options) {
  const Vector weights = checked_weights("x", x, options.x_weights);
  checked_scores(x, target);
  return gradient_of(KSD(stein_base(x, weights, options), target), x, weights);
}

}  // namespace radonflow
