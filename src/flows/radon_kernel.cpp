// The 1-D sums N and D of the kernel Radon flows, in linear time.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/rows.hpp"
#include "backend/slice_sums.hpp"
#include "backend/sort.hpp"
#include "core/checks.hpp"
#include "radonflow/radon_flows.hpp"

namespace radonflow {
namespace {

constexpr double density_floor = 0.02;
constexpr double nodes_per_bandwidth = 8;

/// How N and D become u.
struct Recipe {
  double bandwidth;
  double fixed_divisor;  ///< if positive, it takes the place of D + ε
  bool smoothed;

  [[nodiscard]] double speed(double numerator, double density) const {
    return numerator / (fixed_divisor > 0 ? fixed_divisor : density + density_floor);
  }
};

/// K, b·K′ and K̄ on the grid, out to where K falls below 1e-5.
struct Stencils {
  Index radius;
  std::vector<double> value, slope, smoothing;

  explicit Stencils(bool is_laplace) : radius((is_laplace ? 12 : 5) * nodes_per_bandwidth) {
    for (Index k = -radius; k <= radius; ++k) {
      const double r = k / nodes_per_bandwidth;
      value.push_back(std::exp(is_laplace ? -std::abs(r) : -r * r / 2));
      slope.push_back(-value.back() * (is_laplace ? (k > 0) - (k < 0) : r));
    }
    const double total = std::accumulate(value.begin(), value.end(), 0.0);
    for (const double entry : value) smoothing.push_back(entry / total);
  }
};

/// Shares each particle between its two nearest nodes, convolves, and interpolates back.
void solve_on_grid(const Stencils& stencils, const Recipe& recipe, Slice slice, double lowest,
                   double highest) {
  const double per_unit = nodes_per_bandwidth / recipe.bandwidth;
  const backend::SliceGrid cells{lowest, per_unit,
                                 static_cast<Index>((highest - lowest) * per_unit) + 1};
  const Index radius = stencils.radius;
  const Index margin = recipe.smoothed ? radius : 0;  // smoothing reads u beyond the particles
  const Index nodes = (cells.count + 2 * margin + 33) & ~31;
  const Index padded = nodes + 2 * radius;
  thread_local std::vector<double> storage;
  storage.assign(4 * padded, 0.0);
  double* mass = storage.data() + radius;
  double* force = mass + padded;
  double* density = force + padded;
  double* speed = density + padded;
  const auto add_correlation = [&](const std::vector<double>& stencil, double* from, double* to) {
    backend::add_correlation(stencil, from - radius, nodes, to);
  };

  for (Index node = margin; const auto& cell : backend::sum_cells(cells, slice).subspan(1)) {
    mass[node] += cell.powers[0] - cell.powers[1];
    force[node] += cell.weighted[0] - cell.weighted[1];
    ++node;
    mass[node] = cell.powers[1];
    force[node] = cell.weighted[1];
  }
  add_correlation(stencils.value, mass, density);
  add_correlation(stencils.slope, mass, speed);  // K′ is odd, so this is the sum of −K′(p − p_j)
  for (Index node = 0; node < nodes; ++node) speed[node] *= 1 / recipe.bandwidth;
  add_correlation(stencils.value, force, speed);
  for (Index node = 0; node < nodes; ++node) speed[node] = recipe.speed(speed[node], density[node]);
  if (recipe.smoothed) {
    std::fill_n(density, nodes, 0.0);
    add_correlation(stencils.smoothing, speed, density);
    speed = density;
  }
  thread_local std::vector<backend::Piece> lines;
  lines.resize(std::max<size_t>(lines.size(), cells.count + 2));
  for (Index cell = 0, node = margin; cell <= cells.count; ++cell, ++node) {
    lines[cell + 1] = {{speed[node], speed[node + 1] - speed[node], 0}};
  }
  backend::evaluate_pieces(cells, lines.data(), slice);
}

/// Calls `solve` on the slice in ascending order.
template <class Solve>
void in_order(Slice slice, const Solve& solve) {
  const Index n = std::ssize(slice.positions);
  thread_local std::vector<double> positions, values;
  thread_local std::vector<Index> order;
  positions.resize(n);
  values.resize(n);
  order.resize(n);
  backend::sort(slice.positions.data(), n, positions.data(), order.data());
  for (Index k = 0; k < n; ++k) values[k] = slice.values[order[k]];
  solve(Slice{slice.direction, positions, values});
  for (Index k = 0; k < n; ++k) slice.values[order[k]] = values[k];
}

/// Gives each group of particles that can feel each other a grid of its own, so that the empty
/// space up to an outlier costs nothing.
void solve_in_groups(const Stencils& stencils, const Recipe& recipe, Slice sorted) {
  const double widest_gap = (2 * stencils.radius + 2) * recipe.bandwidth / nodes_per_bandwidth;
  const auto& p = sorted.positions;
  for (size_t first = 0, end = 1; first < p.size(); ++end) {
    if (end < p.size() && p[end] - p[end - 1] <= widest_gap) continue;
    const Slice group{0, p.subspan(first, end - first), sorted.values.subspan(first, end - first)};
    solve_on_grid(stencils, recipe, group, p[first], p[end - 1]);
    first = end;
  }
}

/// The Laplace kernel's sums, exactly: what lies on each side decays by exp(−gap/b) at each gap.
/// Coincident particles do not push each other.
void solve_by_scans(const Recipe& recipe, Slice sorted) {
  struct Sums {
    double decay, numerator, density;
  };
  const auto& p = sorted.positions;
  const Index n = std::ssize(p);
  const double push = 1 / recipe.bandwidth;
  thread_local std::vector<Sums> from_left;
  from_left.resize(n);

  double force = 0, mass = 0, ties = 0;
  for (Index i = 0; i < n; ++i) {
    const bool tied = i > 0 && p[i] == p[i - 1];
    const double decay = i > 0 ? std::exp((p[i - 1] - p[i]) * push) : 0;
    force = force * decay + sorted.values[i];
    mass = mass * decay + 1;
    ties = tied ? ties + 1 : 1;
    from_left[i] = {decay, force + push * (mass - ties), mass};
  }
  force = mass = ties = 0;
  for (Index i = n - 1; i >= 0; --i) {
    const auto [decay, numerator, density] = from_left[i];
    const double a = sorted.values[i];
    sorted.values[i] = recipe.speed(numerator + force - push * (mass - ties), density + mass);
    force = (force + a) * decay;
    mass = (mass + 1) * decay;
    ties = i > 0 && p[i] == p[i - 1] ? ties + 1 : 0;
  }
}

}  // namespace

KernelRadonFlow::KernelRadonFlow(Form form, const Kernel& kernel, Directions directions)
    : RadonFlow(directions, /*solve_has_threads=*/kernel.family == Kernel::Family::gaussian),
      form_(form),
      kernel_(kernel) {
  require(kernel.family == Kernel::Family::gaussian || kernel.family == Kernel::Family::laplace,
          "kernel must be Gaussian or Laplace for a Radon flow");
}

double KernelRadonFlow::bandwidth(double sd, Index count) const {
  if (kernel_.bandwidth) return *kernel_.bandwidth;
  return (form_ == Form::regularized ? 1 : 2) * (sd > 0 ? sd : 1) * std::pow(count, -0.2);
}

void KernelRadonFlow::solve(Slice slice) const {
  static const Stencils gaussian(false), laplace(true);
  const Index n = std::ssize(slice.positions);
  const auto [mean, variance, lowest, highest] = backend::spread_of(slice.positions);
  if (!std::isfinite(mean + variance)) {  // the solver reports the divergence
    return std::fill(slice.values.begin(), slice.values.end(), NAN);
  }
  const Recipe recipe{bandwidth(std::sqrt(variance), n), form_ == Form::stein ? n : 0.0,
                      form_ == Form::regularized};
  const bool is_laplace = kernel_.family == Kernel::Family::laplace;
  if (is_laplace && !recipe.smoothed) {
    return in_order(slice, [&](Slice sorted) { solve_by_scans(recipe, sorted); });
  }

  const Stencils& stencils = is_laplace ? laplace : gaussian;
  if ((highest - lowest) / recipe.bandwidth * nodes_per_bandwidth < 1024 + n / 8.0) {
    return solve_on_grid(stencils, recipe, slice, lowest, highest);
  }
  in_order(slice, [&](Slice sorted) { solve_in_groups(stencils, recipe, sorted); });
}

// The fastest rate is the target's curvature, var s / −cov(x, s), plus that of the repulsion, which
// is about 1/b².
std::optional<double> KernelRadonFlow::natural_step(const Particles& particles) const {
  thread_local backend::ColumnMoments moments;
  moments.measure(particles.points, particles.scores, particles.weights);
  const double curvature = std::max(
      1.0,
      moments.score_variance().cwiseQuotient((-moments.covariance()).cwiseMax(1.0)).maxCoeff());
  const double narrowest = std::sqrt(std::clamp(moments.variance().minCoeff(), 1e-200, 1.0));
  const double b = bandwidth(narrowest, particles.points.rows());
  const double repulsion = (form_ == Form::regularized ? 0.4 : 0.8) / (b * b);
  const double peak_density = form_ == Form::stein ? b / std::hypot(narrowest, b) : 1;  // of D/n
  return 1 / ((curvature + repulsion) * peak_density);
}

}  // namespace radonflow
