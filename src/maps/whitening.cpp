#include "maps/whitening.hpp"

#include <cmath>

#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "backend/threads.hpp"
#include "core/linear_algebra.hpp"
#include "core/statistics.hpp"
#include "radonflow/random.hpp"

namespace radonflow {
namespace {

using backend::product;
using backend::transposed;

constexpr Index largest_dense_dim = 64;
constexpr Index directions_of_each_kind = 24;
constexpr double least_stretch = 1.3;  // below this a low-rank direction is not worth its cost

Matrix covariance(const Matrix& centred_rows) {
  return product(transposed(centred_rows), centred_rows) / centred_rows.rows();
}

Vector floored(const Vector& eigenvalues) {
  return eigenvalues.cwiseMax(1e-15 * eigenvalues.maxCoeff());
}

/// (var x / var s)^¼ for each column. With no slope to go by it is ten times sd(x), or sd(x) at a
/// wall, and with no spread it is 1.
Vector column_scales(const Vector& x_variances, const Vector& s_variances, bool walled) {
  return x_variances.binaryExpr(s_variances, [&](double spread, double slope) {
    const double scale = std::sqrt(spread / std::sqrt(std::max(spread * slope, walled ? 1 : 1e-4)));
    return scale > 0 && std::isfinite(scale) ? scale : 1.0;
  });
}

/// The geometric mean for columns of like scale. The ridge draws it to I where draws are few.
Matrix geometric_mean(const Matrix& x, const Matrix& s, bool walled) {
  Matrix spread = covariance(x);
  Matrix slope = covariance(s);
  const double share = static_cast<double>(x.cols()) / x.rows();
  const Vector variances = spread.diagonal();
  const Vector ridge = (variances.array() > 0).select((0.1 * share * share + 1e-6) * variances, 1);
  spread.diagonal() += ridge;
  slope.diagonal() += ridge;

  const Spectrum of_spread(spread);
  const Matrix root = of_spread.with_values(floored(of_spread.values).cwiseSqrt());
  const Spectrum inner(product(product(root, slope), root));
  const Vector values = floored(inner.values).cwiseMax(walled ? 1 : 1e-4);
  return product(product(root, inner.with_values(values.cwiseSqrt().cwiseInverse())), root);
}

/// Orthonormal rows that span those of `rows`.
Matrix orthonormal(const Matrix& rows) {
  const Spectrum gram(product(rows, transposed(rows)));
  const Index rank = (gram.values.array() > 1e-10 * gram.values.maxCoeff()).count();
  const Matrix mixing =
      gram.vectors.rightCols(rank) * gram.values.tail(rank).cwiseSqrt().cwiseInverse().asDiagonal();
  return product(transposed(mixing), rows);
}

/// The directions of largest variance, by subspace iteration.
Matrix leading_directions(const Matrix& centred_rows) {
  const Index count = std::min(directions_of_each_kind, centred_rows.rows() / 8);
  Matrix basis = Random(0).normal_matrix(count, centred_rows.cols());
  for (int iteration = 0; iteration < 2; ++iteration) {
    basis = orthonormal(product(product(basis, transposed(centred_rows)), centred_rows));
    if (basis.rows() == 0) break;
  }
  return basis;
}

}  // namespace

Whitening::Whitening(Vector centre, const Vector& scale)
    : centre_(std::move(centre)),
      scale_(scale),
      inverse_scale_(scale.cwiseInverse()),
      log_determinant_(scale.array().log().sum()) {}

void Whitening::fit(const Particles& draws, bool walled) {
  const Index dim = draws.points.cols();
  if (scale_.size() == 0) scale_.setOnes(dim);
  Matrix x = centred(draws.points);
  Matrix s = centred(draws.scores);
  centre_ = column_means(draws.points);
  if (dim > 1 && (dim <= largest_dense_dim || prefers_dense_) && x.rows() >= 2 * dim) {
    fit_dense(x, s, walled);
  } else {
    root_ = inverse_root_ = basis_ = Matrix();
    backend::scale_columns(x, scale_.cwiseInverse());
    backend::scale_columns(s, scale_);
    fit_low_rank(x, s, walled);
    if (basis_.size() > 0) fit_low_rank(x, s, walled);
  }
  inverse_scale_ = scale_.cwiseInverse();
  log_determinant_ = scale_.array().log().sum() + stretch_.array().log().sum();
}

// Works where the last fit left off, so that conditioning improves from fit to fit.
void Whitening::fit_dense(const Matrix& x, const Matrix& s, bool walled) {
  const Index dim = x.cols();
  Matrix map = Matrix::Identity(dim, dim), inverse = map;  // x = z · map
  apply(map, false);
  apply(inverse, true);
  map = map * scale_.asDiagonal();
  inverse = scale_.cwiseInverse().asDiagonal() * inverse;
  Matrix z = product(x, inverse);
  Matrix z_scores = product(s, transposed(map));
  const Vector scales = column_scales(column_variances(z), column_variances(z_scores), walled);
  backend::scale_columns(z, scales.cwiseInverse());
  backend::scale_columns(z_scores, scales);
  map = scales.asDiagonal() * map;

  const Matrix full = product(transposed(map), product(geometric_mean(z, z_scores, walled), map));
  if (!full.allFinite() || full.diagonal().minCoeff() <= 0) return;
  scale_ = full.diagonal().cwiseSqrt();
  const Spectrum correlation(scale_.cwiseInverse().asDiagonal() * full *
                             scale_.cwiseInverse().asDiagonal());
  basis_ = Matrix();
  stretch_ = floored(correlation.values).cwiseSqrt();
  root_ = correlation.with_values(stretch_);
  inverse_root_ = correlation.with_values(stretch_.cwiseInverse());
}

// The scales come from what the last fit's directions leave over. Wide directions lead cov(x) and
// narrow ones lead cov(s), so the new ones are sought in their span. x and s are kept in
// units of `scale_`.
void Whitening::fit_low_rank(Matrix& x, Matrix& s, bool walled) {
  const auto left_over = [&](const Matrix& rows) {
    if (basis_.size() == 0) return column_variances(rows);
    Matrix rest = backend::copy_of(rows);
    backend::add_product(-1, product(rows, transposed(basis_)), basis_, rest);
    return column_variances(rest);
  };
  const Vector scales = column_scales(left_over(x), left_over(s), walled);
  backend::scale_columns(x, scales.cwiseInverse());
  backend::scale_columns(s, scales);
  scale_.array() *= scales.array();

  basis_ = Matrix();
  stretch_ = Vector();
  if (x.cols() == 1 || x.rows() < 16) return;
  if ((x + s).squaredNorm() < x.rows() * std::pow(2 * std::log(least_stretch), 2)) return;
  const Matrix wide = leading_directions(x);
  const Matrix narrow = leading_directions(s);
  if (wide.rows() == 0 || narrow.rows() == 0) return;
  Matrix span(wide.rows() + narrow.rows(), x.cols());
  span << wide, narrow;
  span = orthonormal(span);
  const Spectrum within(
      geometric_mean(product(x, transposed(span)), product(s, transposed(span)), walled));
  const Matrix directions = product(transposed(within.vectors), span);
  std::vector<Index> kept;
  for (Index k = 0; k < within.values.size(); ++k) {
    if (std::abs(std::log(within.values[k])) > 2 * std::log(least_stretch)) kept.push_back(k);
  }
  basis_ = directions(kept, Eigen::seqN(0, x.cols()));
  stretch_ = within.values(kept).cwiseSqrt();
}

void Whitening::apply(MatrixSpan rows, bool inverse) const {
  if (root_.size() + basis_.size() == 0) return;
  const Index dim = rows.cols(), rank = root_.size() > 0 ? dim : basis_.rows();
  const Index block = std::clamp<Index>(rows.rows() / 24 * 6, 36, 240);
  backend::parallel_blocks(rows.rows(), block, [&](Index first, Index size) {
    thread_local backend::Scratch scratch;
    auto z = rows.middleRows(first, size);
    auto along = scratch.matrix(size, rank);
    if (root_.size() > 0) {
      backend::copy_rows(z, along);
      return backend::multiply(along, inverse ? inverse_root_ : root_, z);
    }
    backend::multiply(z, transposed(basis_), along);
    for (Index k = 0; k < rank; ++k) along.col(k) *= (inverse ? 1 / stretch_[k] : stretch_[k]) - 1;
    backend::add_product(1, along, basis_, z);
  });
}

// In these coordinates the target seems to be N(mean z + mean score, I).
Vector Whitening::way_to_the_centre(const Particles& draws, double longest) const {
  Particles mean{
      column_means(draws.points).transpose(), {}, {}, column_means(draws.scores).transpose()};
  from_target(mean.points, mean.scores, mean.log_density);
  const Vector way = mean.points.row(0) + mean.scores.row(0);
  return way.allFinite() ? Vector(std::min(1.0, longest / way.norm()) * way)
                         : Vector::Zero(way.size());
}

void Whitening::recentre(const Vector& z) {
  Particles origin{z.transpose(), {}, {}, {}};
  to_target(origin.points, origin.scores, origin.log_density);
  centre_ = origin.points.row(0);
}

void Whitening::to_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const {
  if (scale_.size() == 0) return;
  if (points.size() > 0) {
    apply(points, false);
    backend::map_rows(points, Vector(), scale_, centre_, points);
  }
  if (scores.size() > 0) {
    apply(scores, true);
    backend::scale_columns(scores, inverse_scale_);
  }
  log_density.array() -= log_determinant_;
}

void Whitening::from_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const {
  if (scale_.size() == 0) return;
  if (points.size() > 0) {
    backend::map_rows(points, centre_, inverse_scale_, Vector(), points);
    apply(points, true);
  }
  if (scores.size() > 0) {
    backend::scale_columns(scores, scale_);
    apply(scores, false);
  }
  log_density.array() += log_determinant_;
}

void Whitening::persist(Archive& archive) {
  archive("prefers_dense", prefers_dense_);
  archive("centre", centre_);
  archive("scale", scale_);
  archive("inverse_scale", inverse_scale_);
  archive("root", root_);
  archive("inverse_root", inverse_root_);
  archive("basis", basis_);
  archive("stretch", stretch_);
  archive("log_determinant", log_determinant_);
}

}  // namespace radonflow
