#include "adaptation/climbers.hpp"

#include <cmath>
#include <numeric>

#include "core/particles.hpp"

namespace radonflow {
namespace {

constexpr Index stops = 9, slides = 24;

/// Whether some level lies well below one before it and one after it.
bool dips(const VectorView& given, double depth) {
  const Vector levels = given.array().isNaN().select(-INFINITY, given);
  for (Index k = 1; k + 1 < stops; ++k) {
    const double rim = std::min(levels.head(k).maxCoeff(), levels.tail(stops - 1 - k).maxCoeff());
    if (levels[k] < rim - depth) return true;
  }
  return false;
}

}  // namespace

Climbers::Climbers(Particles starts) : Particles(std::move(starts)), rates(points.rows()) {
  for (Index i = 0; i < points.rows(); ++i) restart(i, *this);
}

void Climbers::restart(Index i, const Particles& starts) {
  copy_row(starts, i, *this, i);
  rates[i] = 1 / (1 + scores.row(i).norm());
}

void Climbers::update(Index i, const Particles& proposed) {
  if (!(proposed.log_density[i] > log_density[i])) {
    rates[i] /= 4;
    return;
  }
  const double flattening =
      1 - proposed.scores.row(i).dot(scores.row(i)) / scores.row(i).squaredNorm();
  rates[i] /= flattening > 0 ? std::max(flattening, 1e-3) : 0.3;
  copy_row(proposed, i, *this, i);
}

void Climbers::persist(Archive& archive) {
  Particles::persist(archive);
  archive("rates", rates);
}

Index valley_cost(Index ends) { return 2 * ends * stops * (slides + 1); }

std::vector<bool> across_a_valley(const Target& target, const VectorView& origin,
                                  const MatrixView& ends, double depth) {
  std::vector<Index> open(ends.rows());  // the ways that still dip
  std::iota(open.begin(), open.end(), 0);
  const auto evaluated_sideways = [&](Matrix points) {
    Particles result = evaluated(target, std::move(points));
    for (Index i = 0; i < result.points.rows(); ++i) {
      const Vector way = (ends.row(open[i / stops]).transpose() - origin).normalized();
      result.scores.row(i) -= result.scores.row(i).dot(way) * way.transpose();
    }
    return result;
  };

  Matrix straight(ends.rows() * stops, ends.cols());
  for (Index i = 0; i < straight.rows(); ++i) {
    const double share = static_cast<double>(i % stops) / (stops - 1);
    straight.row(i) = (1 - share) * origin.transpose() + share * ends.row(i / stops);
  }
  Climbers path(evaluated_sideways(std::move(straight)));
  for (Index slide = 0; slide <= slides && !open.empty(); ++slide) {
    if (slide > 0) {
      const Particles proposed = evaluated_sideways(path.proposals());
      for (Index i = 0; i < path.points.rows(); ++i) path.update(i, proposed);
    }
    if (slide % 8 != 0) continue;
    std::vector<Index> rows, still_open;
    for (Index k = 0; k < std::ssize(open); ++k) {
      if (!dips(path.log_density.segment(k * stops, stops), depth)) continue;
      still_open.push_back(open[k]);
      for (Index stop = 0; stop < stops; ++stop) rows.push_back(k * stops + stop);
    }
    open = std::move(still_open);
    static_cast<Particles&>(path) = rows_of(path, rows);
    path.rates = path.rates(rows).eval();
  }
  std::vector<bool> apart(ends.rows(), false);
  for (const Index end : open) apart[end] = true;
  return apart;
}

}  // namespace radonflow
