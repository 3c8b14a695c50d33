#include "radonflow/pair_sums.hpp"

#include "backend/pairs.hpp"
#include "base/summation.hpp"
#include "core/checks.hpp"

namespace radonflow {
namespace {

using backend::PackedRows;
using backend::PairScope;
using backend::PairSum;
using Tiles = backend::PairLoops::Tiles;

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
    : packed_(new backend::PackedPoints{PackedRows(points), {}}) {
  require(points.size() > 0, "a point set must not be empty");
}

PointSet::PointSet(const MatrixView& points, const MatrixView& scores)
    : packed_(new backend::PackedPoints{PackedRows(points), PackedRows(scores)}) {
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
  const PackedRows packed(values);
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
    Matrix offsets = large_matrix(x.size(), x.dim());
    Vector radii2(x.size());
    backend::map_rows(points, points.row(0).transpose(), Vector(), Vector(), offsets);
    backend::row_dots(offsets, offsets, radii2);
    if (backend::close_share * std::sqrt(radii2.maxCoeff()) <= b) {
      Matrix drifts = large_matrix(x.size(), x.dim());
      backend::advance(scores, -inverse_b2, offsets, drifts);
      const PackedRows packed(drifts);
      const PairSum sums = std::move(sum(kernel, x, x, weights, {{&Tiles::kernel, &packed}})[0]);
      backend::add_scaled_rows(sums.rows, offsets, inverse_b2 * sums.scalars, drifts);
      return drifts;
    }
  }
  const PackedRows packed(scores);
  auto sums =
      sum(kernel, x, x, weights, {{&Tiles::kernel, &packed}, {&Tiles::slope, nullptr, true}});
  backend::advance(sums[0].rows, -1, sums[1].rows, sums[0].rows);
  return std::move(sums[0].rows);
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
  const PackedRows& own_scores = x.packed().scores;
  own_scores.for_each_block([&](Index a, Index first, Index size) {
    const auto rows = [&](int term) { return sums[term].rows.middleRows(first, size); };
    rows(1) -= rows(3);
    rows(4) += rows(2);
    backend::transpose(own_scores.columns(a).leftCols(size), rows(2));
    backend::add_scaled_rows(rows(4), rows(2), -sums[2].scalars.segment(first, size), rows(4));
  });
  return {std::move(sums[0].scalars), std::move(sums[4].rows), std::move(sums[1].rows)};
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
