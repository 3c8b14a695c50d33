// A score is wrong when central differences settle on a value as the step shrinks, and no step
// gives the score's. Differences that never settle, as with noise or a kink, prove nothing.
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "core/checks.hpp"
#include "radonflow/target.hpp"

namespace radonflow {
namespace {

constexpr Index most_groups = 32;
constexpr int step_sizes = 12;
constexpr double tolerance = 2e-3;

/// A slope along the sum of some consecutive coordinates, each with its own sign.
struct Probe {
  Index row, first, size;
  double claimed = 0, scale = 0;
  double latest = NAN;
  int steady_steps = 0;
  std::optional<double> settled{};
};

double sign_of(Index coordinate) { return Random(coordinate).uniform() < 0.5 ? -1 : 1; }

/// The probes that no step size bears out.
std::vector<Probe> unconfirmed(const Target& target, const MatrixView& points, const Matrix& scores,
                               std::vector<Probe> probes) {
  const auto length = [&](Index row, Index j) {
    return sign_of(j) * (0.1 + std::abs(points(row, j)));
  };
  for (Probe& probe : probes) {
    for (Index j = probe.first; j < probe.first + probe.size; ++j) {
      const double term = scores(probe.row, j) * length(probe.row, j);
      probe.claimed += term;
      probe.scale = std::hypot(probe.scale, term);
    }
  }
  for (int level = 0; level < step_sizes && !probes.empty(); ++level) {
    const double step = 1e-2 * std::pow(0.25, level);
    Matrix moved(2 * probes.size(), target.dim());
    for (Index k = 0; k < moved.rows(); ++k) {
      const Probe& probe = probes[k / 2];
      moved.row(k) = points.row(probe.row);
      for (Index j = probe.first; j < probe.first + probe.size; ++j) {
        moved(k, j) += (k % 2 == 0 ? step : -step) * length(probe.row, j);
      }
    }
    Vector log_density(moved.rows());
    Matrix unused(moved.rows(), moved.cols());
    target.evaluate(moved, log_density, unused);

    std::vector<Probe> remaining;
    for (Index k = 0; k < std::ssize(probes); ++k) {
      Probe probe = probes[k];
      const double slope = (log_density[2 * k] - log_density[2 * k + 1]) / (2 * step);
      const double error = std::abs(slope - probe.claimed);
      if (error <= tolerance * probe.scale + 1e-9) continue;
      // A slope of exactly zero may be rounding, unless the score promised a visible change.
      const bool visible = slope != 0 || error * step > 1e-6 * std::abs(log_density[2 * k]);
      const bool steady = visible && std::abs(slope - probe.latest) < 0.02 * error;
      probe.steady_steps = steady ? probe.steady_steps + 1 : 0;
      if (probe.steady_steps == 3) probe.settled = slope;
      probe.latest = slope;
      remaining.push_back(probe);
    }
    probes = std::move(remaining);
  }
  for (Probe& probe : probes) {
    if (probe.settled) *probe.settled /= length(probe.row, probe.first);
  }
  return probes;
}

void add_groups(std::vector<Probe>& probes, Index row, Index first, Index size) {
  const Index group = (size + most_groups - 1) / most_groups;
  for (Index j = 0; j < size; j += group) {
    probes.push_back({row, first + j, std::min(group, size - j)});
  }
}

}  // namespace

void check_gradient(const Target& target, const MatrixView& points) {
  Vector log_density(points.rows());
  Matrix scores(points.rows(), points.cols());
  target.evaluate(points, log_density, scores);
  std::vector<Probe> probes;
  for (Index row = 0; row < points.rows(); ++row) {
    if (std::isfinite(log_density[row]) && scores.row(row).allFinite()) {
      add_groups(probes, row, 0, target.dim());
    }
  }
  while (true) {
    probes = unconfirmed(target, points, scores, probes);
    const auto found = std::find_if(probes.begin(), probes.end(),
                                    [](const Probe& probe) { return probe.settled.has_value(); });
    if (found == probes.end()) return;
    const Probe wrong = *found;
    const Index j = wrong.first;
    require(wrong.size > 1, "the score is not the gradient of the log density: in coordinate ", j,
            ", at x[", j, "] = ", points(wrong.row, j), ", it is ", scores(wrong.row, j),
            " but the log density has slope ", wrong.settled.value_or(NAN),
            ". If it is meant to be approximate, turn check_gradient off");
    probes.clear();
    add_groups(probes, wrong.row, j, wrong.size);
  }
}

}  // namespace radonflow
