// Speeds, lengths and SJ₂ in the sliced Wasserstein metric.
#include <algorithm>
#include <cmath>

#include "backend/inner_loops.hpp"
#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "radon/grids.hpp"
#include "radon/shear.hpp"

namespace radonflow::radon {
namespace {

/// The mean over directions θ of value(θ, the step in θ·x, the profile of each field). Profiles,
/// unlike a sinogram, keep the sign of a density, so it is safe to divide by them.
template <class Value>
double mean_over_profiles(const Grid& grid, const std::vector<Vector>& fields, const Value& value) {
  const Matrix directions = resolving_directions(grid.shape);
  Vector values(directions.rows());
  for (Index axis = 0; axis < directions.cols(); ++axis) {
    const Shear shear(grid.shape, axis);
    std::vector<Matrix> lines;
    lines.reserve(fields.size());
    for (const Vector& field : fields) lines.push_back(shear.lines(field));
    const std::vector<Index> rows = nearest_to(axis, directions);
    backend::parallel_for(std::ssize(rows), [&](Index task) {
      const Direction direction = directions.row(rows[task]);
      Matrix profiles(fields.size(), shear.profile_size());
      for (Index k = 0; k < profiles.rows(); ++k)
        profiles.row(k) = shear.profile(lines[k], direction);
      values[rows[task]] = value(direction, grid.spacing * direction[axis], profiles);
    });
  }
  return values.mean();
}

Vector cell_masses(const Grid& density) {
  require_grid("density", density, 1);
  require(density.values.minCoeff() >= 0, "density must not be negative, but reaches ",
          density.values.minCoeff());
  require(density.values.maxCoeff() > 0, "density is zero everywhere");
  return normalised_weights("density", density.values, density.values.size());
}

/// Equal weights stay empty.
Vector shares_of(const Vector& weights, const MatrixView& points) {
  return weights.size() > 0 ? normalised_weights("weights", weights, points.rows()) : Vector();
}

/// (Σ shares_i |a_i − factor · b_i|² / d)^½
double root_mean_square(const MatrixView& a, const MatrixView& b, double factor,
                        const Vector& shares) {
  const Index dim = a.cols();
  if (a.outerStride() != dim || b.outerStride() != dim) {
    return root_mean_square(Matrix(a), Matrix(b), factor, shares);
  }
  const double sum = backend::parallel_sum(a.rows(), 1 + 32768 / dim, [&](Index first, Index size) {
    return backend::squared_gaps(a.row(first).data(), b.row(first).data(), factor,
                                 shares.size() > 0 ? &shares[first] : nullptr, size, dim);
  });
  return std::sqrt(sum / static_cast<double>(shares.size() > 0 ? dim : a.size()));
}

template <class Step>
double length_of(Index steps, const Step& step, const Vector& weights) {
  require(steps > 0, "path is empty");
  require_points("step 0 of path", step(0));
  const Vector shares = shares_of(weights, step(0));
  double length = 0;
  for (Index k = 1; k < steps; ++k) {
    require(step(k).rows() == step(0).rows() && step(k).cols() == step(0).cols(), "step ", k,
            " of path differs in shape from the first");
    length += root_mean_square(step(k), step(k - 1), 1, shares);
    if (!std::isfinite(length)) require_points(text("step ", k, " of path"), step(k));
  }
  return length;
}

}  // namespace

double metric_derivative(const Grid& density, const MatrixView& velocity) {
  std::vector<Vector> fields{cell_masses(density)};
  const Index dim = std::ssize(density.shape);
  require(velocity.rows() == density.values.size() && velocity.cols() == dim, "velocity must have ",
          dim, " components at each of ", density.values.size(), " cells");
  require_points("velocity", velocity);
  for (Index k = 0; k < dim; ++k)
    fields.emplace_back(velocity.col(k).cwiseProduct(fields[0]).eval());
  const auto action = [dim](const Direction& direction, double, const Matrix& profiles) {
    const Eigen::ArrayXd mass = profiles.row(0),
                         flux = direction.lazyProduct(profiles.bottomRows(dim));
    return (mass > 0).select(flux.square() / mass, 0).sum();
  };
  return std::sqrt(mean_over_profiles(density, fields, action));
}

double particle_metric_derivative(const MatrixView& velocities, const Vector& weights) {
  if (velocities.size() == 0) require_points("velocities", velocities);
  const double speed = root_mean_square(velocities, velocities, 0, shares_of(weights, velocities));
  if (!std::isfinite(speed)) require_points("velocities", velocities);
  return speed;
}

double path_length(const std::vector<Matrix>& path, const Vector& weights) {
  return length_of(
      std::ssize(path), [&](Index k) -> MatrixView { return path[k]; }, weights);
}

double path_length(const MatrixView& stacked, Index steps, const Vector& weights) {
  require(steps <= 0 || stacked.rows() % steps == 0, "path has ", stacked.rows(),
          " rows, which do not make ", steps, " equal steps");
  const auto step = [&](Index k) -> MatrixView {
    return stacked.middleRows(k * (stacked.rows() / steps), stacked.rows() / steps);
  };
  return length_of(steps, step, weights);
}

Bounds length_bounds(const MatrixView& x, const MatrixView& y, const Vector& x_weights,
                     const Vector& y_weights) {
  const double upper =
      wasserstein(x, y, {.x_weights = x_weights, .y_weights = y_weights}) / std::sqrt(x.cols());
  const double sliced = sliced_wasserstein(x, y,
                                           {.directions = even_directions(x.cols(), 1024),
                                            .x_weights = x_weights,
                                            .y_weights = y_weights});
  return {std::min(sliced, upper), upper};
}

// The integral is exact for a density that is constant over each step of the profile.
double sj2(const Grid& density) {
  const auto integral = [](const Direction&, double step, const Matrix& profiles) {
    const auto masses = profiles.row(0);
    Vector above = Vector::Zero(masses.size());
    for (Index k = masses.size() - 1; k > 0; --k) above[k - 1] = above[k] + masses[k];
    double below = 0, total = 0;
    for (Index k = 0; k < masses.size(); below += masses[k++]) {
      const double between = std::min(below, above[k]) > 0 ? below / masses[k] * above[k] : 0;
      if (masses[k] > 0 || between > 0) total += between + (below + above[k]) / 2 + masses[k] / 6;
    }
    return step * step * total;
  };
  const double value = mean_over_profiles(density, {cell_masses(density)}, integral);
  require(std::isfinite(value), "SJ₂ is infinite: along some direction, a gap splits the density");
  return value;
}

}  // namespace radonflow::radon
