#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/checks.hpp"
#include "radonflow/transport.hpp"
#include "transport/dense.hpp"

namespace radonflow {
namespace {

constexpr double tolerance = 1e-9;

/// A power of two that brings the longest side of the box around both sets to about 1.
double unit_scale(const MatrixView& x, const MatrixView& y) {
  const Vector low = x.colwise().minCoeff().cwiseMin(y.colwise().minCoeff());
  const Vector high = x.colwise().maxCoeff().cwiseMax(y.colwise().maxCoeff());
  const double side = (high - low).maxCoeff();
  require(std::isfinite(side), "the distance between x and y overflows");
  const double largest = std::max({-low.minCoeff(), high.maxCoeff(), 1.0});
  return std::ldexp(1.0, -std::ilogb(std::max(side, 1e-300 * largest)));
}

/// At least the longest distance from x to y, and not zero.
double diameter(const Matrix& x, const Matrix& y) {
  const auto radius = [&](const Matrix& points) {
    return (points.rowwise() - x.row(0)).rowwise().norm().maxCoeff();
  };
  return std::max(radius(x) + radius(y), 1.0);
}

/// A solution's plan at its true cost, and the lower bound that its potentials prove.
std::pair<Transport, double> assess(const transport::Solution& solution, const Matrix& x,
                                    const Matrix& y, const transport::Masses& masses, double p,
                                    double reach) {
  std::vector<transport::Simplex::Move> moves;
  double dual = 0;  // Σ a_i u_i + Σ b_j v_j, without its cancellation
  for (const auto& move : solution.moves) {
    if (move.mass <= masses.rounding) continue;
    dual += masses.share(move.mass) * (solution.u[move.source] + solution.v[move.sink]);
    moves.push_back(move);
  }
  std::sort(moves.begin(), moves.end(), [](const auto& a, const auto& b) {
    return std::tie(a.source, a.sink) < std::tie(b.source, b.sink);
  });
  const Index count = std::ssize(moves);
  Transport plan{0, IndexVector(count), IndexVector(count), Vector(count), solution.u, solution.v};
  Vector lengths(count);
  for (Index k = 0; k < count; ++k) {
    plan.sources[k] = moves[k].source;
    plan.destinations[k] = moves[k].sink;
    plan.masses[k] = masses.share(moves[k].mass);
    lengths[k] = (x.row(moves[k].source) - y.row(moves[k].sink)).blueNorm();
  }
  const Vector zeros = Vector::Zero(count);
  plan.distance = transport::power_mean(lengths.data(), zeros.data(), plan.masses.data(), count, p);
  return {std::move(plan), reach * std::pow(dual, 1 / p)};
}

}  // namespace

// Costs have 50 bits below the cost of `reach`. When those are too few, as with far outliers or a
// large p, the plan found shows a shorter reach to try. Costs are only ever rounded down or capped,
// so the potentials bound the true problem whatever the reach.
Transport optimal_transport(const MatrixView& x, const MatrixView& y,
                            const TransportOptions& options) {
  const double p = options.p;
  require_points("x", x);
  require_points("y", y);
  transport::require_same_dim(x.cols(), y.cols());
  transport::require_order(p);
  require(std::isfinite(p), "p must be finite for exact transport beyond one dimension");
  require_memory(8.0 * (x.rows() + 64) * (y.rows() + 64),
                 text("exact transport between ", x.rows(), " and ", y.rows(), " points"),
                 "Use sliced_wasserstein, whose memory is linear in the number of points");
  const transport::Masses masses(options.x_weights, x.rows(), options.y_weights, y.rows());
  const double scale = unit_scale(x, y);
  const Matrix from = scale * x, to = scale * y;

  for (double reach = diameter(from, to);;) {
    const auto solution = transport::solve_dense(from, masses.x, to, masses.y, p, reach);
    auto [plan, lower] = assess(solution, from, to, masses, p, reach);
    if (std::abs(plan.distance - lower) <= tolerance * plan.distance) {
      plan.distance /= scale;
      for (Vector* potentials : {&plan.x_potentials, &plan.y_potentials}) {
        *potentials =
            (potentials->array() == 0).select(0, *potentials * std::pow(reach / scale, p));
      }
      return plan;
    }
    const double shorter = plan.distance * std::pow(2, 20 / p);
    if (!(shorter < reach * std::pow(2, -1 / p) && shorter > 1e-150)) {
      throw std::runtime_error(
          text("the costs span too many digits to prove a plan optimal. The "
               "distance lies between ",
               lower / scale, " and ", plan.distance / scale));
    }
    reach = shorter;
  }
}

double wasserstein(const MatrixView& x, const MatrixView& y, const TransportOptions& options) {
  if (x.cols() != 1) return optimal_transport(x, y, options).distance;
  return sliced_wasserstein(
      x, y, {.p = options.p, .x_weights = options.x_weights, .y_weights = options.y_weights});
}

double wasserstein(const MatrixView& x, const Target& y, const TransportOptions& options) {
  require(y.dim() == 1,
          "y must be points, or a Gaussian target in one dimension. Pass draws of "
          "the target, or use sliced_wasserstein");
  return sliced_wasserstein(
      x, y, {.p = options.p, .x_weights = options.x_weights, .y_weights = options.y_weights});
}

}  // namespace radonflow
