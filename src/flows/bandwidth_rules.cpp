#include <cmath>

#include "radonflow/pair_flows.hpp"

namespace radonflow {

double bandwidth_by(BandwidthRule rule, const MatrixView& points) {
  const auto n = static_cast<double>(points.rows()), d = static_cast<double>(points.cols());
  constexpr double least = 1e-140;
  if (rule == BandwidthRule::median) {
    const double median = median_distance(points);
    if (median > least) return median / std::sqrt(2 * std::log(n));
  }
  // This also serves the median rule where most pairs coincide.
  const double adaptive = rms_distance(points) * std::pow(n, -1 / (d + 4));
  return adaptive > least ? adaptive : 1;
}

}  // namespace radonflow
