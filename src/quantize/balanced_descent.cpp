// The default `quantize`. The energy distance alone pulls points inward, and knows nothing of
// bounds or integers. So each column has n values that stand for its marginal. A weak spring ties
// each coordinate to the value of its rank, and stiff ones hold the column's mean and variance. The
// points that are reported lie within half a rank of those values, as in a Latin hypercube.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "core/linear_algebra.hpp"
#include "quantize/cells.hpp"
#include "quantize/descent.hpp"

namespace radonflow::compression {
namespace {

// Stiffnesses, as multiples of the energy distance's own against a shift.
constexpr double rank_stiffness = 0.1, moment_stiffness = 1;

constexpr Index most_columns_to_correlate = 512;  // the cost is cubic
constexpr double narrow_variance = 0.01;          // an eigenvalue of the correlation matrix

/// Whether the values are integers, or so few that points should take no others.
bool is_discrete(const Vector& sorted, Index n) {
  const Index size = sorted.size();
  const Index distinct =
      1 + (sorted.head(size - 1).array() != sorted.tail(size - 1).array()).count();
  // A far larger number has no room for a fraction, and so tells nothing.
  const auto is_integer = [](double value) {
    return std::abs(value) < 1e14 && value == std::floor(value);
  };
  return distinct <= n || std::all_of(sorted.begin(), sorted.end(), is_integer);
}

/// For each rank f²/F(1 − F), so that a spring's energy is the squared error that it lets into the
/// distribution function, relative to that of independent draws. It is capped for atoms.
Vector rank_weights(const Vector& sorted) {
  const Index n = sorted.size();
  return Vector::NullaryExpr(n, [&](Index rank) {
    const Index low = std::max<Index>(rank - 2, 0), high = std::min(rank + 2, n - 1);
    const double level = (static_cast<double>(rank) + 0.5) / n;
    const double density =
        static_cast<double>(high - low) / n / (sorted[high] - sorted[low] + 1e-9);
    return std::min(density * density / (level * (1 - level)), 10.0);
  });
}

struct Marginal {
  Vector values, scaled, weights;  ///< by rank
  double least, greatest;
  bool is_discrete;
  double leeway = INFINITY;  ///< how far a point may move without leaving a ridge of the draws

  /// Returns the springs' energy, and writes its gradient in the scaled coordinates `x`.
  double springs(const Vector& x, Vector& gradient) const {
    const auto n = static_cast<double>(x.size());
    const double mean = scaled.mean();
    const Eigen::ArrayXd squares = (scaled.array() - mean).square(), offsets = x.array() - mean;
    const double square_weight = squares.mean() / std::max(squares.square().mean(), 1e-100);
    const double mean_error = offsets.mean();
    const double square_error = offsets.square().mean() - squares.mean();
    gradient = 2 / n * moment_stiffness * (mean_error + 2 * square_weight * square_error * offsets);
    const IndexVector order = ranking(x);
    const Vector stretch = x(order) - scaled,
                 pulls = rank_stiffness / n * weights.cwiseProduct(stretch);
    gradient(order) += 2 * pulls;
    return stretch.dot(pulls) + moment_stiffness * (mean_error * mean_error +
                                                    square_weight * square_error * square_error);
  }

  /// Moves each of `x`, in the draws' units, to within half a rank of the value of its own rank.
  [[nodiscard]] Vector tidied(Vector x) const {
    const IndexVector order = ranking(x);
    const Index n = x.size();
    Vector low = values, high = values, held = x(order);
    for (Index rank = 0; rank < n && !is_discrete; ++rank) {
      const double value = values[rank];
      const double below = rank > 0 ? values[rank - 1] : least,
                   above = rank + 1 < n ? values[rank + 1] : greatest;
      const bool is_atom = below == value || above == value;
      const double lowest = std::max(held[rank] - leeway, least),
                   highest = std::min(held[rank] + leeway, greatest);
      low[rank] =
          std::min(std::max(is_atom ? value : std::midpoint(below, value), lowest), highest);
      high[rank] =
          std::min(std::max(is_atom ? value : std::midpoint(value, above), lowest), highest);
    }
    // Those that have room make up for what the others' moves do to the mean.
    for (int pass = 0; pass < 8; ++pass) {
      held = (held.array() + (values - held).mean()).matrix().cwiseMax(low).cwiseMin(high);
    }
    x(order) = held.cwiseMax(least);
    return x;
  }
};

class BalancedDescent final : public Descent {
 public:
  BalancedDescent(const Placement& task, const Draws& draws)
      : Descent(task, std::make_unique<MMD>(task.mean),
                {.window = 10, .least_gain = 0.005, .most_steps = 200}),
        marginals_(draws.values.cols()) {
    const Index n = task.n, dim = draws.values.cols();
    Matrix values(n, dim);
    backend::parallel_for(dim, 20.0 * draws.values.rows(), [&](Index j) {
      const Cells cells(draws.values.col(j), draws.weights, n);
      const Vector& sorted = cells.sorted();
      marginals_[j] = {cells.representatives(), {}, {}, sorted[0], sorted[sorted.size() - 1],
                       is_discrete(sorted, n)};
      values.col(j) = marginals_[j].values;
    });
    values = task.scaling.apply(values, IndexVector::LinSpaced(n, 0, n - 1));
    for (Index j = 0; j < dim; ++j) {
      marginals_[j].scaled = values.col(j);
      marginals_[j].weights = rank_weights(marginals_[j].scaled);
    }
    if (dim <= most_columns_to_correlate) find_narrow_directions();
  }

 private:
  // Along a direction in which correlated columns hardly vary, the energy distance sees nothing,
  // and the springs would push points off the ridge. There they keep the starting rows' offsets.
  void find_narrow_directions() {
    const Placement& task = placement();
    const Vector mean = task.pool.transpose() * task.pool_weights;
    Matrix spread =
        task.pool_weights.cwiseSqrt().asDiagonal() * (task.pool.rowwise() - mean.transpose());
    Vector sd = spread.colwise().norm();
    for (double& value : sd) value = value > 1e-9 ? value : 1;
    spread = spread * sd.cwiseInverse().asDiagonal();
    const Spectrum correlation(backend::product(backend::transposed(spread), spread));
    const Vector precision =
        correlation.with_values(correlation.values.cwiseMax(1e-12).cwiseInverse()).diagonal();
    for (Index j = 0; j < sd.size(); ++j) {
      marginals_[j].leeway = 0.3 * task.scaling.scales()[j] * sd[j] / std::sqrt(precision[j]);
    }

    const Index narrow = (correlation.values.array() < narrow_variance).count();
    if (narrow == 0) return;
    const Matrix normals = sd.cwiseInverse().asDiagonal() * correlation.vectors.leftCols(narrow);
    const Spectrum overlap(backend::product(backend::transposed(normals), normals));
    frozen_ =
        backend::product(normals, overlap.with_values(overlap.values.cwiseSqrt().cwiseInverse()));
  }

  double objective(const Matrix& points, Matrix& gradient) const override {
    double value = Descent::objective(points, gradient);
    const double stiffness = 1 / placement().length;
    Vector energies(points.cols());
    for_each_column([&](Index j) {
      Vector pulls;
      energies[j] = marginals_[j].springs(points.col(j), pulls);
      gradient.col(j) += stiffness * pulls;
    });
    value += stiffness * energies.sum();
    if (frozen_.size() > 0) {
      gradient -=
          backend::product(backend::product(gradient, frozen_), backend::transposed(frozen_));
    }
    return value;
  }

  void tidy(State& state) const override {
    for_each_column(
        [&](Index j) { state.points.col(j) = marginals_[j].tidied(state.points.col(j)); });
  }

  template <class Body>
  void for_each_column(const Body& body) const {
    backend::parallel_blocks(std::ssize(marginals_), 16, 500 + 10.0 * placement().n,
                             [&](Index first, Index size) {
                               for (Index j = first; j < first + size; ++j) body(j);
                             });
  }

  std::vector<Marginal> marginals_;
  Matrix frozen_;  // orthonormal columns
};

}  // namespace

std::unique_ptr<Solver> balanced_descent(const Placement& placement, const Draws& draws) {
  return std::make_unique<BalancedDescent>(placement, draws);
}

}  // namespace radonflow::compression
