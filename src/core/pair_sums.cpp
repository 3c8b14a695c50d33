#include "radonflow/pair_sums.hpp"

#include <atomic>

#include "backend/pairs.hpp"
#include "core/checks.hpp"
#include "core/summation.hpp"

namespace radonflow {
namespace {

using backend::PackedRows;
using backend::PairScope;
using backend::PairSum;
using Tiles = backend::PairLoops::Tiles;

PackedRows pack(const MatrixView& rows) { return {rows.rows(), rows.cols(), rows}; }

void require_same_dim(const PointSet& x, const PointSet& y) {
  require(x.dim() == y.dim(), "x has ", x.dim(), " columns, but y has ", y.dim());
}

void require_score_shape(const MatrixView& points, const MatrixView& scores) {
  require(scores.rows() == points.rows() && scores.cols() == points.cols(), "scores have shape (",
          scores.rows(), ", ", scores.cols(), "), but the points have (", points.rows(), ", ",
          points.cols(), ")");
}

void require_stein(const Kernel& kernel, const PointSet& x, const PointSet& y) {
  require(kernel.is_smooth(),
          "kernel is too rough for a Stein discrepancy: the Laplace kernel and Matérn kernels with "
          "nu <= 1 have no second derivative. Use an IMQ or a Gaussian kernel");
  require(x.packed().scores.rows() > 0 && y.packed().scores.rows() > 0,
          "a sum of the Stein kernel needs point sets with scores");
}

std::vector<PairSum> sum(const Kernel& kernel, const PointSet& x, const PointSet& y,
                         const VectorView& weights, std::initializer_list<backend::PairTerm> terms,
                         PairScope scope = PairScope::rows) {
  require_same_dim(x, y);
  require(weights.size() == y.size(), "there are ", weights.size(), " weights for ", y.size(),
          " points");
  return pair_sums(kernel, x.packed(), y.packed(), weights, {terms.begin(), terms.end()}, scope);
}

double total(const Kernel& kernel, const PointSet& x, const VectorView& weights,
             backend::PairTerm term, Pairs pairs) {
  const PairScope scope = pairs == Pairs::all ? PairScope::total : PairScope::total_of_distinct;
  return accurate_dot(weights, sum(kernel, x, x, weights, {term}, scope)[0].scalars);
}

}  // namespace

PointSet::PointSet(const MatrixView& points)
    : packed_(new backend::PackedPoints{pack(points), {}}) {
  require(points.size() > 0, "a point set must not be empty");
}

PointSet::PointSet(const MatrixView& points, const MatrixView& scores)
    : packed_(new backend::PackedPoints{pack(points), pack(scores)}) {
  require(points.size() > 0, "a point set must not be empty");
  require_score_shape(points, scores);
}

Index PointSet::size() const { return packed_->points.rows(); }
Index PointSet::dim() const { return packed_->points.cols(); }

Vector kernel_sums(const Kernel& kernel, const PointSet& x, const PointSet& y,
                   const VectorView& weights) {
  return std::move(sum(kernel, x, y, weights, {{&Tiles::kernel}})[0].scalars);
}

Field kernel_field(const Kernel& kernel, const PointSet& x, const PointSet& y,
                   const VectorView& weights) {
  auto sums = sum(kernel, x, y, weights, {{&Tiles::kernel}, {&Tiles::slope, nullptr, true}});
  return {std::move(sums[0].scalars), std::move(sums[1].rows)};
}

Matrix kernel_product(const Kernel& kernel, const PointSet& x, const PointSet& y,
                      const MatrixView& values) {
  require(values.rows() == y.size(), "values has ", values.rows(), " rows, but y has ", y.size());
  const PackedRows packed = pack(values);
  return std::move(sum(kernel, x, y, Vector::Ones(y.size()), {{&Tiles::kernel, &packed}})[0].rows);
}

double kernel_total(const Kernel& kernel, const PointSet& x, const VectorView& weights,
                    Pairs pairs) {
  return total(kernel, x, weights, {&Tiles::kernel}, pairs);
}

Matrix kernel_matrix(const Kernel& kernel, const PointSet& x, const PointSet& y) {
  require_same_dim(x, y);
  return pair_matrix(kernel, x.packed(), y.packed());
}

Matrix stein_velocity(const Kernel& kernel, const MatrixView& points, const MatrixView& scores,
                      const VectorView& weights) {
  require_score_shape(points, scores);
  const PointSet x(points);
  if (kernel.family == Kernel::Family::gaussian && kernel.bandwidth) {
    // The slope is −k/b², so one product does the work of two, if it keeps enough digits.
    const double b = *kernel.bandwidth, inverse_b2 = 1 / (b * b);
    const double nanoseconds = 2 + 0.3 * x.dim();
    std::atomic<bool> is_wide = false;
    backend::parallel_rows(x.size(), nanoseconds, [&](Index i) {
      if (backend::close_share * (points.row(i) - points.row(0)).norm() > b) is_wide = true;
    });
    if (!is_wide) {
      const PackedRows drifts(x.size(), x.dim(), [&](Index j, Index k) {
        return scores(j, k) - inverse_b2 * (points(j, k) - points(0, k));
      });
      PairSum sums = std::move(sum(kernel, x, x, weights, {{&Tiles::kernel, &drifts}})[0]);
      backend::parallel_rows(x.size(), nanoseconds, [&](Index i) {
        sums.rows.row(i) += inverse_b2 * sums.scalars[i] * (points.row(i) - points.row(0));
      });
      return std::move(sums.rows);
    }
  }
  const PackedRows packed = pack(scores);
  const auto sums =
      sum(kernel, x, x, weights, {{&Tiles::kernel, &packed}, {&Tiles::slope, nullptr, true}});
  return sums[0].rows - sums[1].rows;
}

Vector stein_sums(const Kernel& kernel, const PointSet& x, const PointSet& y,
                  const VectorView& weights) {
  require_stein(kernel, x, y);
  return std::move(sum(kernel, x, y, weights, {{&Tiles::stein}})[0].scalars);
}

// With z = x − y and the slope g, the partial derivatives of k_π are
// stein_slope · z − g (s(x) − s(y)) in the point, and k s(y) − g z in the score.
SteinField stein_field(const Kernel& kernel, const PointSet& x, const PointSet& y,
                       const VectorView& weights) {
  require_stein(kernel, x, y);
  const PackedRows* scores = &y.packed().scores;
  auto sums = sum(kernel, x, y, weights,
                  {{&Tiles::stein},
                   {&Tiles::kernel, scores},
                   {&Tiles::slope, scores},
                   {&Tiles::slope, nullptr, true},
                   {&Tiles::stein_slope, nullptr, true}});
  SteinField field{std::move(sums[0].scalars), sums[4].rows + sums[2].rows,
                   sums[1].rows - sums[3].rows};
  for (Index i = 0; i < x.size(); ++i) {
    for (Index k = 0; k < x.dim(); ++k) {
      field.by_point(i, k) -= sums[2].scalars[i] * x.packed().scores(i, k);
    }
  }
  return field;
}

double stein_total(const Kernel& kernel, const PointSet& x, const VectorView& weights,
                   Pairs pairs) {
  require_stein(kernel, x, x);
  return total(kernel, x, weights, {&Tiles::stein}, pairs);
}

Vector stein_diagonal(const Kernel& kernel, const MatrixView& scores) {
  const Matrix zero = Matrix::Zero(1, scores.cols());
  const double at_mode = stein_total(kernel, PointSet(zero, zero), Vector::Ones(1));
  return scores.rowwise().squaredNorm().array() + at_mode;
}

}  // namespace radonflow
