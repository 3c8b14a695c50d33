#include "search/breeding.hpp"

#include <cmath>

#include "core/particles.hpp"

namespace radonflow {
namespace {

Vector any_row(const Matrix& rows, Random& random) { return rows.row(random.below(rows.rows())); }

Vector crossed(Vector child, const Vector& summit, Random& random) {
  const Index dim = child.size(), kind = random.below(3);
  for (Index k = kind == 0 ? dim / 2 : 1 + random.below(2); k > 0; --k) {
    const Index j = random.below(dim);
    if (kind == 1) {
      std::swap(child[j], child[random.below(dim)]);
    } else {
      child[j] = summit[j];
    }
  }
  return child;
}

}  // namespace

Matrix bred_starts(const Atlas& atlas, const Matrix& summits, const Terrain& terrain, Index count,
                   Random random) {
  Matrix starts = terrain.scatter(count, random.stream(0));
  const Index dim = starts.cols();
  for (auto start : starts.rowwise()) {
    const Index source = dim > 1 ? random.below(3) : 0;
    const Vector summit = any_row(summits, random);
    if (source == 1) {
      const double spread = (summit - terrain.origin).norm() / std::sqrt(dim);
      start = terrain.origin.transpose() + spread * random.normal_matrix(1, dim);
    } else if (source == 2) {
      const Chart& parent =
          random.below(2) == 0 ? atlas.heaviest() : atlas.charts[random.below(atlas.size())];
      start = crossed(any_row(parent.region.chains.points, random), summit, random);
    }
  }
  return terrain.clamped(std::move(starts));
}

Matrix neighbours_of(const Chart& chart, const Matrix& summits) {
  const Vector centre = chart.centre();
  Matrix starts(0, centre.size());
  for (Index j = 0; j < centre.size(); ++j) {
    for (const double side : {-1, 1}) {
      const Eigen::ArrayXd gaps = side * (summits.col(j).array() - centre[j]);
      const double gap = (gaps > distinct_widths * chart.region.affine.scale()[j])
                             .select(gaps, HUGE_VAL)
                             .minCoeff();
      if (gap == HUGE_VAL) continue;
      append_rows(starts, centre.transpose());
      starts(starts.rows() - 1, j) += side * gap;
    }
  }
  return starts;
}

}  // namespace radonflow
