#include "sampler/flatness.hpp"

#include <algorithm>
#include <cmath>

#include "backend/products.hpp"
#include "core/linear_algebra.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

constexpr double runaway = 100, unchanging = 1e-9;  // of sd(x) · sd(score)
constexpr double null_eigenvalue = 1e-13;           // of the scores' correlations
constexpr Index most_ridge_coordinates = 1000, most_unused = 12, spare_rows = 8;
// An axis can be followed past any unit of measurement, and a ridge until rounding leaves it.
constexpr double rung_ratio = 16;
constexpr Index axis_rungs = 32, ridge_rungs = 9;
constexpr double telling_fall = 0.5;

/// The density need only hold up until a bounded parameter overflows.
bool never_falls(const Target& target, const Particles& base, const Vector& way, Index rungs) {
  Matrix ladder(rungs, way.size());
  for (Index k = 0; k < rungs; ++k)
    ladder.row(k) = base.points.row(0) + std::pow(rung_ratio, k) * way.transpose();
  const Vector levels = evaluated(target, ladder).log_density;
  for (Index k = 0; k < rungs; ++k) {
    if (levels[k] >= base.log_density[0] - telling_fall) continue;
    return !std::isfinite(levels[k]) &&
           (target.constrain(ladder.row(k)).array().abs() > 1e300).any();
  }
  return true;
}

bool is_flat(const Target& target, const Particles& base, const Vector& way, Index rungs) {
  return never_falls(target, base, way, rungs) || never_falls(target, base, -way, rungs);
}

Finding flat_ridge(const Target& target, const Particles& base, const std::vector<Index>& suspects,
                   const Vector& widths, Random random) {
  const Index count = std::ssize(suspects), rows = count + count / 4 + spare_rows;
  Matrix points = base.points.replicate(rows, 1);
  points(Eigen::indexing::all, suspects) += random.normal_matrix(rows, count) * widths.asDiagonal();
  const Particles near = evaluated(target, std::move(points));
  if (!near.log_density.allFinite()) return {};
  Matrix scores = centred(Matrix(near.scores(Eigen::indexing::all, suspects)));
  const Vector units = column_variances(scores).cwiseSqrt().cwiseInverse();
  scores *= units.asDiagonal();
  if (!scores.allFinite()) return {};
  const Spectrum spectrum(backend::product(backend::transposed(scores), scores));
  const Index nulls =
      (spectrum.values.array() < null_eigenvalue * spectrum.values.maxCoeff()).count();
  if (nulls == 0) return {};

  const Matrix basis = spectrum.vectors.leftCols(nulls);
  const Vector mix = (basis * random.stream(1).normal_matrix(nulls, 1)).col(0).normalized();
  Vector way = Vector::Zero(target.dim()), shares = way;
  way(suspects) = mix.cwiseProduct(units);
  shares(suspects) = basis.rowwise().norm();
  if (!is_flat(target, base, way, ridge_rungs)) return {};
  return {Doubt::flat_ridge, 0, foremost(shares, 1e-3)};
}

}  // namespace

Finding find_flat_direction(const Target& target, const Particles& chains, Random random) {
  const Vector spreads = column_variances(chains.points).cwiseSqrt();
  const Vector slopes = column_variances(chains.scores).cwiseSqrt();
  std::vector<Index> idle, running;
  for (const Index j : foremost(spreads, 0)) {
    if (spreads[j] * slopes[j] < unchanging && std::ssize(idle) < most_unused) idle.push_back(j);
    if (spreads[j] * slopes[j] > runaway && std::ssize(running) < most_ridge_coordinates)
      running.push_back(j);
  }
  if (idle.empty() && running.size() < 2) return {};

  Index nearest = 0;  // where rounding does the least harm
  (chains.points * slopes.asDiagonal()).rowwise().squaredNorm().minCoeff(&nearest);
  const Particles base = evaluated(target, chains.points.row(nearest));
  if (!base.log_density.allFinite()) return {};
  std::vector<Index> unused;
  for (const Index j : idle) {
    if (!is_flat(target, base, Vector::Unit(target.dim(), j), axis_rungs)) break;
    unused.push_back(j);
  }
  if (!unused.empty()) return {Doubt::flat_parameter, 0, unused};
  if (running.size() < 2) return {};
  return flat_ridge(target, base, running, slopes(running).cwiseInverse(), random);
}

}  // namespace radonflow
