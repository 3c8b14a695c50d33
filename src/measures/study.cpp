#include "radonflow/study.hpp"

#include <cmath>
#include <set>

#include "core/checks.hpp"

namespace radonflow {
namespace {

ErrorCurve fit(const std::vector<Index>& sizes, const Matrix& errors) {
  Eigen::ArrayXd x(sizes.size()), y(sizes.size());
  for (Index k = 0; k < x.size(); ++k) {
    const double mean = errors.row(k).mean();
    require(mean > 0, "the error is zero at n = ", sizes[k], ", so it has no slope");
    x[k] = std::log(sizes[k]);
    y[k] = std::log(mean);
  }
  const double spread = (x - x.mean()).square().sum();
  const double slope = ((x - x.mean()) * y).sum() / spread;
  const double intercept = y.mean() - slope * x.mean();
  const double variance = (y - intercept - slope * x).square().sum() / (x.size() - 2);
  return {errors, slope, intercept, std::sqrt(variance / spread)};
}

}  // namespace

std::vector<ErrorCurve> error_curves(const std::function<Vector(Index, Seed)>& errors,
                                     const StudyOptions& options) {
  const auto& [sizes, repeats, seed] = options;
  const std::set<Index> distinct(sizes.begin(), sizes.end());
  require(distinct.size() >= 3 && *distinct.begin() > 0,
          "sizes must hold at least 3 different positive numbers");
  require(repeats > 0, "repeats must be at least 1, not ", repeats);
  std::vector<Matrix> tables;
  for (Index k = 0; k < std::ssize(sizes); ++k) {
    for (Index repeat = 0; repeat < repeats; ++repeat) {
      // 31 bits suit the seeds of any library that a method may call.
      const Vector found =
          errors(sizes[k], Random(seed).stream(sizes[k]).stream(repeat).bits() >> 33);
      if (tables.empty()) tables.assign(found.size(), Matrix(sizes.size(), repeats));
      require(found.size() == std::ssize(tables), "the number of errors changed at n = ", sizes[k]);
      for (Index j = 0; j < found.size(); ++j) {
        require(std::isfinite(found[j]) && found[j] >= 0, "the measure gave ", found[j],
                " at n = ", sizes[k]);
        tables[j](k, repeat) = found[j];
      }
    }
  }
  std::vector<ErrorCurve> curves;
  curves.reserve(tables.size());
  for (const Matrix& table : tables) curves.push_back(fit(sizes, table));
  return curves;
}

Study study(const std::function<Matrix(Index, Seed)>& method, const targets::Distribution& target,
            const std::function<double(const MatrixView&)>& measure, const StudyOptions& options) {
  const auto both = [&](Index n, Seed seed) {
    return Vector{{measure(method(n, seed)), measure(target.draw(n, Random(seed)))}};
  };
  const std::vector<ErrorCurve> curves = error_curves(both, options);
  return {curves[0], curves[1]};
}

}  // namespace radonflow
