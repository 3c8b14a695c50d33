#include <algorithm>
#include <cmath>

#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "radonflow/targets.hpp"
#include "radonflow/transport.hpp"
#include "transport/directions.hpp"
#include "transport/line.hpp"

namespace radonflow {
namespace {

using transport::Projections;

/// How many directions to project on at once: enough to repay reading the points.
Index batch_size(const Matrix& directions, Index points) {
  const Index least = points > 20'000 && directions.cols() < 8 ? 4 : points > 512 ? 8 : 16;
  return std::min(std::clamp<Index>(directions.cols() / 16 * 8, least, 32), directions.rows());
}

/// A point in the bulk of x, if that lies far from the origin. Projecting from it keeps the digits.
Vector far_centre(const MatrixView& x) {
  if (x.cols() == 1) return {};  // on a line, projection is exact
  const auto a = x.row(0), b = x.row(x.rows() / 2), c = x.row(x.rows() - 1);
  const Vector centre = a.cwiseMin(b).cwiseMax(a.cwiseMax(b).cwiseMin(c));
  const auto reach = [&](const auto& row) { return (row.transpose() - centre).cwiseAbs().sum(); };
  const bool is_near = centre.cwiseAbs().sum() < 16 * std::min({reach(a), reach(b), reach(c)});
  return is_near ? Vector() : centre;
}

Matrix checked_directions(const MatrixView& x, Index y_dim, const SlicedOptions& options) {
  if (x.size() == 0) require_points("x", x);
  transport::require_same_dim(x.cols(), y_dim);
  transport::require_order(options.p);
  if (options.directions.size() > 0) return transport::unit_directions(options.directions, y_dim);
  return transport::random_directions(options.n_directions, y_dim, options.seed);
}

Vector slice_distances(const MatrixView& x, const MatrixView& y, const SlicedOptions& options) {
  if (y.size() == 0) require_points("y", y);
  const Matrix directions = checked_directions(x, y.cols(), options);
  const Vector origin = far_centre(x);
  Projections of_x("x", x, origin, directions), of_y("y", y, origin, directions);
  const transport::Masses masses(options.x_weights, x.rows(), options.y_weights, y.rows());
  Vector distances(directions.rows());
  const Index batch = batch_size(directions, x.rows() + y.rows());
  backend::parallel_workers(directions.rows(), batch, [&] {
    transport::PointsOnLine line({of_x, masses.x, batch}, {of_y, masses.y, batch}, masses,
                                 options.p);
    return [&, line = std::move(line)](Index first, Index size) mutable {
      line.distances(first, distances.segment(first, size));
    };
  });
  return distances;
}

Vector slice_distances(const MatrixView& x, const Target& y, const SlicedOptions& options) {
  const auto* gaussian = dynamic_cast<const targets::Gaussian*>(&y);
  require(gaussian != nullptr, "y must be points or a Gaussian target. For another, pass draws");
  require(options.y_weights.size() == 0, "y_weights cannot be given when y is a target");
  const Matrix directions = checked_directions(x, y.dim(), options);
  require(options.p <= 1e4, "p must be at most 10000 for a Gaussian target, not ", options.p,
          ": the distance grows like √p without bound");
  const Vector sds = transport::projected_sds(*gaussian, directions);
  const transport::Masses masses(options.x_weights, x.rows(), {}, 1);
  Projections of_x("x", x, gaussian->mean().isZero(0) ? Vector() : gaussian->mean(), directions);
  Vector distances(directions.rows());
  const Index batch = batch_size(directions, x.rows());
  backend::parallel_workers(directions.rows(), batch, [&] {
    transport::NormalOnLine line({of_x, masses.x, batch}, masses, options.p);
    return [&, line = std::move(line)](Index first, Index size) mutable {
      line.distances(first, sds.segment(first, size), distances.segment(first, size));
    };
  });
  return distances;
}

double combined(const Vector& distances, double p) {
  require(distances.allFinite(), "the distance between x and y overflows");
  return transport::power_mean(distances, nullptr, p);
}

/// By the delta method: the mean of the p-th powers has p times the relative error of its root.
Estimate estimate(const Vector& distances, Index dim, double p) {
  const double value = combined(distances, p);
  if (dim == 1) return {value, 0};
  const double count = distances.size();
  require(count > 1, "a standard error needs at least 2 directions");
  require(std::isfinite(p), "p must be finite for a standard error");
  if (value == 0) return {0, 0};
  Eigen::ArrayXd powers = distances / value;
  powers = p == 2 ? powers.square().eval() : powers.pow(p).eval();
  const double squares = (powers - 1).square().sum();
  return {value, value / p * std::sqrt(squares / (count * (count - 1)))};
}

}  // namespace

double sliced_wasserstein(const MatrixView& x, const MatrixView& y, const SlicedOptions& options) {
  return combined(slice_distances(x, y, options), options.p);
}

double sliced_wasserstein(const MatrixView& x, const Target& y, const SlicedOptions& options) {
  return combined(slice_distances(x, y, options), options.p);
}

Estimate sliced_wasserstein_estimate(const MatrixView& x, const MatrixView& y,
                                     const SlicedOptions& options) {
  return estimate(slice_distances(x, y, options), x.cols(), options.p);
}

Estimate sliced_wasserstein_estimate(const MatrixView& x, const Target& y,
                                     const SlicedOptions& options) {
  return estimate(slice_distances(x, y, options), x.cols(), options.p);
}

}  // namespace radonflow
