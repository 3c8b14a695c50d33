#include "warmup/reference.hpp"

#include <array>
#include <cmath>

#include "backend/threads.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

// The features of a standardised value z are z, z², whether z is below each threshold, and z⁴.
constexpr std::array levels{0.05, 0.25, 0.5, 0.75, 0.95};
constexpr Index level_count = levels.size();
constexpr Index judged = 2 + level_count;
constexpr Index rows_for_thresholds = 509;

}  // namespace

Reference::Reference(const MatrixView& columns, const VectorView& weights, Index chains)
    : centres_(Vector::Zero(columns.cols())), thresholds_(level_count, columns.cols()) {
  const Index n = columns.rows();
  const Index m = columns.cols();
  Vector variances = Vector::Zero(m);
  for (Index i = 0; i < n; ++i) centres_ += weights[i] * columns.row(i).transpose();
  for (Index i = 0; i < n; ++i) {
    variances += weights[i] * (columns.row(i).transpose() - centres_).cwiseAbs2();
  }
  inverse_scales_ = variances.cwiseSqrt().cwiseInverse();
  const auto varies = [&](Index j) {
    return std::isfinite(variances[j]) && variances[j] > 1e-24 * centres_[j] * centres_[j];
  };
  backend::parallel_for(m, 10'000, [&](Index j) {
    const Index count = std::min(n, rows_for_thresholds);
    const Vector some =
        Vector::NullaryExpr(count, [&](Index i) { return columns(i * n / count, j); });
    for (Index l = 0; l < level_count; ++l)
      thresholds_(l, j) = varies(j) ? quantile(some, levels[l]) : 0;
  });

  std::vector<Matrix> of_chain(chains);
  backend::parallel_for(chains, 3.0 * n / chains * m,
                        [&](Index c) { of_chain[c] = sums(columns, weights, c, chains); });
  Matrix total = Matrix::Zero(judged + 1, m);
  for (const Matrix& part : of_chain) total += part;
  expected_ = total.topRows(judged);

  precisions_.resize(judged, m);
  own_errors_.setZero(judged, m);
  for (Index c = 0; c < chains; ++c) {
    double weight = 0;
    for (Index i = c; i < n; i += chains) weight += weights[i];
    own_errors_ += (of_chain[c].topRows(judged) - weight * expected_).cwiseAbs2();
  }
  for (Index j = 0; j < m; ++j) {
    for (Index f = 0; f < judged; ++f) {
      const double p = expected_(f, j);
      const double spread = f == 0 ? 1 : f == 1 ? total(judged, j) - 1 : p * (1 - p);
      const bool usable = varies(j) && spread > 1e-3;
      precisions_(f, j) = usable ? 1 / spread : 0;
      own_errors_(f, j) = usable ? own_errors_(f, j) / spread * chains / (chains - 1) : 0;
    }
  }
}

Matrix Reference::sums(const MatrixView& columns, const VectorView& weights, Index first,
                       Index stride) const {
  const Index m = columns.cols();
  Matrix total = Matrix::Zero(judged + 1, m);
  for (Index i = first; i < columns.rows(); i += stride) {
    const double weight = weights[i];
    for (Index j = 0; j < m; ++j) {
      const double value = columns(i, j);
      const double z = (value - centres_[j]) * inverse_scales_[j];
      total(0, j) += weight * z;
      total(1, j) += weight * z * z;
      for (Index l = 0; l < level_count; ++l)
        total(2 + l, j) += weight * (value < thresholds_(l, j));
      total(judged, j) += weight * z * z * z * z;
    }
  }
  return total;
}

Errors Reference::averaged(const Matrix& errors) const {
  const auto average = [&](Index first, Index count) {
    const Index used = (precisions_.middleRows(first, count).array() > 0).count();
    return errors.middleRows(first, count).sum() / std::max<Index>(used, 1);
  };
  return {average(0, 1), average(1, 1), average(2, level_count)};
}

double Reference::worst_own_error() const {
  return own_errors_.bottomRows(level_count).colwise().mean().maxCoeff();
}

Reference::Disagreement Reference::compare(const MatrixView& columns, const VectorView& weights,
                                           double allowed) const {
  const Matrix differences = sums(columns, weights, 0, 1).topRows(judged) - expected_;
  const Matrix errors =
      differences.binaryExpr(precisions_, [](double difference, double precision) {
        return precision == 0              ? 0
               : std::isfinite(difference) ? difference * difference * precision
                                           : 1e9;
      });
  // The largest of k squared normals is seldom above 2 log k + 8.
  const double usual = 2 * std::log(errors.size()) + 8;
  return {averaged(errors), (errors.array() / (own_errors_.array() + allowed)).maxCoeff() / usual};
}

void Reference::persist(Archive& archive) {
  archive("centres", centres_);
  archive("inverse_scales", inverse_scales_);
  archive("thresholds", thresholds_);
  archive("expected", expected_);
  archive("precisions", precisions_);
  archive("own_errors", own_errors_);
}

}  // namespace radonflow
