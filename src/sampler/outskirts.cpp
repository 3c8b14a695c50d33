#include "sampler/outskirts.hpp"

#include <cmath>

#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "backend/sort.hpp"
#include "backend/threads.hpp"

namespace radonflow {
namespace {

constexpr Index strip = 16;  // marginals that are scanned together
// In few dimensions the flow's random directions already settle the radius.
constexpr Index least_radial_dim = 4;
constexpr Index many_marginals = 8;

/// A flow with its few cells says little of up to this many particles at each end.
Index most_held(Index n) { return std::min<Index>(n / 8, 2 + std::sqrt(n) / 4); }

/// The least few values of each of some columns, and of minus each, with their rows.
class Extremes {
 public:
  Extremes(const MatrixView& columns, Index count)
      : values(Matrix::Constant(2 * columns.cols(), count, HUGE_VAL)), rows(values.size()) {
    Vector bounds = values.col(0);
    for (Index i = 0; i < columns.rows(); ++i) {
      for (Index j = 0; j < columns.cols(); ++j) {
        const double value = columns(i, j);
        if (value < bounds[2 * j]) bounds[2 * j] = insert(2 * j, value, i);
        if (-value < bounds[2 * j + 1]) bounds[2 * j + 1] = insert(2 * j + 1, -value, i);
      }
    }
  }

  Matrix values;  ///< a row for each end of each column
  IndexVector rows;

 private:
  double insert(Index end, double value, Index row) {
    const Index count = values.cols();
    Index k = count - 1;
    for (; k > 0 && values(end, k - 1) > value; --k) {
      values(end, k) = values(end, k - 1);
      rows[end * count + k] = rows[end * count + k - 1];
    }
    values(end, k) = value;
    rows[end * count + k] = row;
    return values(end, count - 1);
  }
};

Matrix projected(const MatrixView& points, const Matrix& directions) {
  return directions.size() > 0 ? backend::product(points, backend::transposed(directions))
                               : Matrix();
}

/// One of n cells of equal mass holds about `ratio` draws. This picks one of those in the k-th.
Index rank_in_cell(Index k, double ratio, Random& random) {
  return static_cast<Index>((k + random.uniform()) * ratio);
}

/// A value from each ascending row, as `rank_in_cell` picks it, but by systematic sampling in the
/// order of all the values. So about as many rows as are due get one under any limit.
Vector one_of_each_row(const Matrix& cells, double ratio, Random& random) {
  Vector sorted(cells.size()), chosen = Vector::Constant(cells.rows(), HUGE_VAL);
  IndexVector order(cells.size());
  backend::sort(cells.data(), cells.size(), sorted.data(), order.data());
  double due = random.uniform();
  for (const Index entry : order) {
    const Index row = entry / cells.cols(), rank = entry % cells.cols();
    if (chosen[row] < HUGE_VAL) continue;
    due += std::min(1.0, 1 / (ratio - rank));
    if (due < 1 && rank + 1 < cells.cols()) continue;
    chosen[row] = cells(row, rank);
    due -= 1;
  }
  return chosen;
}

}  // namespace

Outskirts::Outskirts(const MatrixView& draws, const Matrix& directions, Index n, double mean_square,
                     Random random)
    : directions_(directions), places_(2 * draws.cols(), most_held(n)) {
  const double ratio = static_cast<double>(draws.rows()) / n;
  const Matrix along = projected(draws, directions);
  const MatrixView marginals = along.size() > 0 ? MatrixView(along) : draws;
  const Index count = places_.cols(), dim = draws.cols();
  Matrix outer_cells(2 * dim, static_cast<Index>(std::ceil(ratio)));
  backend::parallel_blocks(count > 0 ? dim : 0, strip, [&](Index left, Index width) {
    const Extremes extremes(marginals.middleCols(left, width), count * ratio + 1);
    outer_cells.middleRows(2 * left, 2 * width) = extremes.values.leftCols(outer_cells.cols());
    Random own = random.stream(left);
    for (Index end = 0; end < 2 * width; ++end) {
      // The first free particle has much the same place for every seed, so its rank varies.
      const Index held = 1 + own.below(count);
      for (Index k = 0; k < count; ++k) {
        places_(2 * left + end, k) =
            k < held ? extremes.values(end, rank_in_cell(k, ratio, own)) : HUGE_VAL;
      }
    }
  });
  for (Index side = 0; side < 2 && count > 0 && dim >= many_marginals; ++side) {
    const auto ends = Eigen::seqN(side, dim, 2);
    places_(ends, 0) = one_of_each_row(outer_cells(ends, Eigen::indexing::all), ratio, random);
  }
  if (dim < least_radial_dim) return;
  Vector squares(draws.rows()), sorted(draws.rows());
  backend::row_dots(draws, draws, squares);
  backend::sort(squares.data(), squares.size(), sorted.data());
  radii_.resize(n);
  for (Index k = 0; k < n; ++k) radii_[k] = std::sqrt(sorted[rank_in_cell(k, ratio, random)]);
  // The inner radii make up for the luck of the outer ones.
  const double left = n * mean_square - radii_.tail(count).squaredNorm();
  auto inner = radii_.head(n - count);
  inner *= std::sqrt(std::clamp(left / inner.squaredNorm(), 0.5, 2.0));
}

void Outskirts::hold(MatrixSpan points) const {
  const Index n = points.rows(), count = places_.cols();
  if (radii_.size() > 0) {
    Vector squares(n), sorted(n), factors(n);
    IndexVector order(n);
    backend::row_dots(points, points, squares);
    backend::sort(squares.data(), n, sorted.data(), order.data());
    factors(order) = radii_.cwiseQuotient(sorted.cwiseSqrt());
    backend::scale_rows(points, factors, points);
  }
  if (count == 0) return;

  const bool is_oblique = directions_.size() > 0;
  const Index block = is_oblique ? points.cols() : strip;
  backend::parallel_blocks(points.cols(), block, [&](Index left, Index width) {
    const Extremes extremes(is_oblique ? MatrixView(projected(points, directions_))
                                       : MatrixView(points.middleCols(left, width)),
                            count);
    for (Index end = 0; end < 2 * width; ++end) {
      const Index j = left + end / 2;
      for (Index k = 0; k < count && places_(2 * left + end, k) < HUGE_VAL; ++k) {
        auto point = points.row(extremes.rows[end * count + k]);
        const double place = (end % 2 == 0 ? 1 : -1) * places_(2 * left + end, k);
        if (is_oblique) {
          point += (place - point.dot(directions_.row(j))) * directions_.row(j);
        } else {
          point[j] = place;
        }
      }
    }
  });
}

void Outskirts::persist(Archive& archive) {
  archive("directions", directions_);
  archive("places", places_);
  archive("radii", radii_);
}

}  // namespace radonflow
