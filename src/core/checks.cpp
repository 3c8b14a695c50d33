#include "core/checks.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "backend/rows.hpp"

namespace radonflow {

void require_points(std::string_view name, const MatrixView& points) {
  require(points.size() > 0, name, " is empty: its shape is (", points.rows(), ", ", points.cols(),
          ")");
  if (std::isfinite(backend::sum_of_squares(points))) return;
  for (Index i = 0; i < points.rows(); ++i) {
    for (Index j = 0; j < points.cols(); ++j) {
      require(std::isfinite(points(i, j)), name, " has ", std::isnan(points(i, j)) ? "NaN" : "inf",
              " in row ", i, ", column ", j);
    }
  }
}

void require_memory(double bytes, std::string_view work, std::string_view advice) {
  static const double limit = [] {
    const double machine = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
    double container = 0;
    std::ifstream("/sys/fs/cgroup/memory.max") >> container;
    rlimit process{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &process);
    return std::min(
        {machine, container > 0 ? container : machine, static_cast<double>(process.rlim_cur)});
  }();
  require(bytes < 0.9 * limit, work, " needs ", std::ceil(bytes / 1e8) / 10,
          " GB of memory, too much for the ", std::floor(limit / 1e8) / 10, " GB here",
          advice.empty() ? "" : ". ", advice);
}

Vector normalised_weights(std::string_view name, const VectorView& weights, Index count) {
  if (weights.size() == 0) return Vector::Constant(count, 1.0 / static_cast<double>(count));
  require(weights.size() == count, name, " has ", weights.size(), " entries, but there are ", count,
          " to weigh");
  for (Index i = 0; i < count; ++i) {
    require(std::isfinite(weights[i]) && weights[i] >= 0, name,
            " must be finite and not negative, but row ", i, " is ", weights[i]);
  }
  const double largest = weights.maxCoeff();
  require(largest > 0, name, " are all zero");
  const Vector scaled = weights / largest;  // so that the sum cannot overflow
  return scaled / scaled.sum();
}

}  // namespace radonflow
