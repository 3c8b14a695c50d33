#include <cmath>
#include <mutex>
#include <numbers>

#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "core/linear_algebra.hpp"
#include "radonflow/targets.hpp"

namespace radonflow::targets {
namespace {

using backend::transposed;

bool has_correlations(const MatrixView& covariance) {
  for (Index i = 0; i < covariance.rows() && covariance.rows() > 1; ++i) {
    if ((covariance.row(i).array() != 0).count() > (covariance(i, i) != 0)) return true;
  }
  return false;
}

bool is_symmetric(const MatrixView& square) {
  const Index n = square.rows();
  const double gaps = backend::parallel_sum(n, 8, [&](Index first, Index size) {
    const Index end = first + size;
    return (square.block(0, first, end, size) - square.block(first, 0, size, end).transpose())
        .squaredNorm();
  });
  return gaps <= 1e-12 * backend::sum_of_squares(square);
}

}  // namespace

class Gaussian::Dense : public Cholesky {
 public:
  explicit Dense(Cholesky factors) : Cholesky(std::move(factors)) {}

  [[nodiscard]] Matrix covariance() const { return backend::product(lower, transposed(lower)); }

  const Spectrum& spectrum() {
    const std::lock_guard lock(mutex_);
    if (!spectrum_) {
      spectrum_.emplace(covariance());
      spectrum_->values = spectrum_->values.cwiseMax(0.0);
    }
    return *spectrum_;
  }

 private:
  std::mutex mutex_;
  std::optional<Spectrum> spectrum_;
};

Gaussian::Gaussian(Vector mean, const MatrixView& covariance)
    : Distribution(mean.size()), mean_(std::move(mean)) {
  require_points("mean", mean_.transpose());
  require_points("cov", covariance);
  require(covariance.cols() == dim() && (covariance.rows() == 1 || covariance.rows() == dim()),
          "cov has shape (", covariance.rows(), ", ", covariance.cols(), "), but mean has ", dim(),
          " entries");
  log_normaliser_ = -0.5 * dim() * std::log(2 * std::numbers::pi);
  if (has_correlations(covariance)) {
    require(is_symmetric(covariance), "cov must be symmetric");
    std::optional<Cholesky> factors = Cholesky::of(covariance);
    if (!factors) throw std::invalid_argument("cov must be positive definite, but is not");
    dense_ = std::make_shared<Dense>(std::move(*factors));
    log_normaliser_ -= 0.5 * dense_->log_determinant;
    return;
  }
  variances_ = covariance.rows() == 1 ? Vector(covariance.row(0)) : Vector(covariance.diagonal());
  require(variances_.minCoeff() > 0, "cov must be positive definite, but has the variance ",
          variances_.minCoeff());
  precisions_ = variances_.cwiseInverse();
  log_normaliser_ -= 0.5 * variances_.array().log().sum();
}

Gaussian::Gaussian(const Vector& mean, double variance)
    : Gaussian(mean, Matrix::Constant(1, mean.size(), variance)) {}

void Gaussian::evaluate(const MatrixView& points, VectorSpan log_density, MatrixSpan scores) const {
  const Index block = std::max<Index>(dense_ ? std::clamp<Index>(dim(), 30, 252) : 8, 2048 / dim());
  backend::parallel_blocks(points.rows(), block, [&](Index first, Index size) {
    const auto x = points.middleRows(first, size);
    auto pulls = scores.middleRows(first, size);
    auto levels = log_density.segment(first, size);
    if (dense_) {
      thread_local backend::Scratch scratch;
      auto offsets = scratch.matrix(size, dim());
      backend::map_rows(x, mean_, Vector(), Vector(), offsets);
      backend::multiply(-1, offsets, dense_->inverse, pulls);
      backend::row_dots(offsets, pulls, levels);
    } else {
      backend::spring_rows(x, mean_, precisions_, pulls, levels);
    }
    levels = log_normaliser_ - 0.5 * levels.array().abs();
  });
}

Matrix Gaussian::draw(Index count, Random random) const {
  Matrix points = random.normal_matrix(count, dim());
  if (dense_) points = backend::product(points, transposed(dense_->lower));
  backend::map_rows(points, Vector(), variances_.cwiseSqrt(), mean_, points);
  return points;
}

Matrix Gaussian::covariance() const {
  return dense_ ? dense_->covariance() : Matrix(variances_.asDiagonal());
}

const Vector& Gaussian::variances() const {
  return dense_ ? dense_->spectrum().values : variances_;
}

const Matrix& Gaussian::axes() const {
  static const Matrix none;
  return dense_ ? dense_->spectrum().vectors : none;
}

}  // namespace radonflow::targets
