#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/checks.hpp"
#include "radonflow/transport.hpp"
#include "transport/copies.hpp"

namespace radonflow {
namespace {

constexpr double tolerance = 1e-9;

/// A power of two that brings the longest side of the box around both sets to about 1, unless it is
/// already far from where squares overflow or underflow.
double unit_scale(const MatrixView& x, const MatrixView& y) {
  Eigen::RowVectorXd low = x.row(0), high = low;
  for (const MatrixView* points : {&x, &y}) {
    for (const auto& row : points->rowwise()) {
      low = low.cwiseMin(row);
      high = high.cwiseMax(row);
    }
  }
  const double side = (high - low).maxCoeff();
  require(std::isfinite(side), "the distance between x and y overflows");
  if (side > 1e-3 && side < 1e50) return 1;
  const double largest = std::max({-low.minCoeff(), high.maxCoeff(), 1.0});
  return std::ldexp(1.0, -std::ilogb(std::max(side, 1e-300 * largest)));
}

/// At least the longest distance from x to y, and not zero.
double diameter(const MatrixView& x, const MatrixView& y) {
  const auto radius = [&](const MatrixView& points) {
    return (points.rowwise() - x.row(0)).rowwise().norm().maxCoeff();
  };
  return std::max(radius(x) + radius(y), 1e-3);
}

/// A solution's plan at its true cost, and the lower bound that its potentials prove.
std::pair<Transport, double> assess(const transport::Solution& solution, const MatrixView& x,
                                    const MatrixView& y, const transport::Masses& masses, double p,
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
    const auto step = x.row(moves[k].source) - y.row(moves[k].sink);
    const double square = step.squaredNorm();
    lengths[k] = transport::is_in_range(square) ? std::sqrt(square) : step.blueNorm();
  }
  plan.distance = transport::power_mean(lengths, plan.masses.data(), p);
  return {std::move(plan), reach * std::pow(dual, 1 / p)};
}

// Costs have 50 bits below the cost of `reach`. When those are too few, as with far outliers or a
// large p, the plan found shows a shorter reach to try. Costs are only ever rounded down or capped,
// so the potentials bound the true problem whatever the reach.
Transport proved_plan(const MatrixView& from, const MatrixView& to, const transport::Masses& masses,
                      double p, double scale) {
  for (double reach = diameter(from, to);;) {
    const auto solution = transport::solve_without_copies(from, to, masses, p, reach);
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
          text("the costs span too many digits to prove a plan optimal. The distance lies between ",
               lower / scale, " and ", plan.distance / scale));
    }
    reach = shorter;
  }
}

}  // namespace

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
  if (scale == 1) return proved_plan(x, y, masses, p, 1);
  return proved_plan(Matrix(scale * x), Matrix(scale * y), masses, p, scale);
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
