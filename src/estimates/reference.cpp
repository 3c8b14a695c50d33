#include "estimates/reference.hpp"

#include <array>
#include <cmath>

#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "backend/sort.hpp"
#include "backend/threads.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

// The features of a standardised value z are z, z², whether z is below each threshold, and z⁴.
constexpr std::array levels{0.05, 0.25, 0.5, 0.75, 0.95};
constexpr Index level_count = levels.size();
constexpr Index judged = 2 + level_count;
constexpr double greatest_kurtosis = 200;  // beyond it, a few draws decide the moments
constexpr double widest_for_tails = 1.7;
constexpr Index rows_for_thresholds = 509;

}  // namespace

/// Every `period`-th row from `first` on, with the estimates in which those rows have any weight.
struct Reference::Group {
  Index first, period;
  std::vector<Index> estimates;
  Matrix weights;

  Group(const MatrixView& all_weights, Index rows, Index first, Index period)
      : first(first), period(period) {
    const Index count = backend::block_count(rows - first, period);
    if (all_weights.size() == 0) {
      estimates = {first};
      weights.setConstant(count, 1, 1.0 / count);
      return;
    }
    const auto own = Eigen::seqN(first, count, period);
    Eigen::RowVectorXd sizes = Eigen::RowVectorXd::Zero(period);
    for (Index i = first; i < rows; i += period) sizes += all_weights.row(i).cwiseAbs();
    for (Index k = 0; k < period; ++k) {
      if (sizes[k] != 0) estimates.push_back(k);
    }
    weights = all_weights(own, estimates);
  }
};

Reference::Reference(const MatrixView& columns, const MatrixView& weights)
    : centres_(column_means(columns)),
      inverse_scales_(column_variances(columns).cwiseSqrt().cwiseInverse()),
      thresholds_(Matrix::Zero(level_count, columns.cols())) {
  const Index m = columns.cols();
  const auto varies = [&](Index j) {
    return inverse_scales_[j] > 0 && inverse_scales_[j] * (std::abs(centres_[j]) + 1e-100) < 1e12;
  };
  const Index count = std::min(columns.rows(), rows_for_thresholds);
  backend::parallel_for(m, [&](Index j) {
    if (!varies(j)) return;
    Vector some(count), sorted(count);
    for (Index i = 0; i < count; ++i) some[i] = columns(i * columns.rows() / count, j);
    backend::sort(some.data(), count, sorted.data());
    for (Index l = 0; l < level_count; ++l) thresholds_(l, j) = sorted[Index(levels[l] * count)];
  });

  const Matrix estimates = sums(columns, weights);
  const Matrix means = column_means(estimates).reshaped<Eigen::RowMajor>(judged + 1, m);
  const Matrix variances = column_variances(estimates).reshaped<Eigen::RowMajor>(judged + 1, m);
  expected_ = means.topRows(judged);
  moment_errors_ = (variances.topRows(2) / (estimates.rows() - 1)).cwiseSqrt();
  // A pool that has missed a heavy tail understates both a variance and its error. So that error
  // is widened by as much as var z² exceeds a Gaussian's.
  moment_errors_.row(1).array() *=
      ((means.row(judged).array() - 1) / 2).max(1.0).min(widest_for_tails);
  precisions_.setZero(judged, m);
  own_errors_.setZero(judged, m);
  for (Index j = 0; j < m; ++j) {
    for (Index f = 0; f < judged; ++f) {
      // The mean of the feature's square, less its squared mean.
      const double square = f == 0 ? means(1, j) : f == 1 ? means(judged, j) : means(f, j);
      const double spread = square - means(f, j) * means(f, j);
      const bool may_not_exist = f < 2 && means(judged, j) > greatest_kurtosis;
      if (!varies(j) || !(spread > 1e-3) || may_not_exist) continue;
      precisions_(f, j) = 1 / spread;
      own_errors_(f, j) = variances(f, j) / (spread * (estimates.rows() - 1));
    }
  }
}

Matrix Reference::group_sums(const MatrixView& columns, const Group& group, Index left,
                             Index width) const {
  constexpr Index block = 96;
  thread_local backend::Scratch scratch;
  Matrix sums = Matrix::Zero(group.weights.cols(), (judged + 1) * width);
  for (Index start = 0; start < group.weights.rows(); start += block) {
    const Index size = std::min(block, group.weights.rows() - start);
    const Eigen::Map<const Matrix, 0, Eigen::OuterStride<>> rows(
        columns.row(group.first + start * group.period).data() + left, size, width,
        {group.period * columns.outerStride()});
    auto features = scratch.matrix(size, sums.cols());
    backend::moment_features(rows, centres_.segment(left, width),
                             inverse_scales_.segment(left, width),
                             thresholds_.middleCols(left, width), features);
    backend::add_product(1, backend::transposed(group.weights.middleRows(start, size)), features,
                         sums);
  }
  return sums;
}

Matrix Reference::sums(const MatrixView& columns, const MatrixView& weights) const {
  constexpr Index strip = 32;
  const Index n = columns.rows(), m = columns.cols();
  const Index estimates = weights.size() > 0 ? weights.cols() : group_count;
  const Index parts = std::min<Index>(estimates, 8);
  Matrix totals = Matrix::Zero(parts * estimates, (judged + 1) * m);
  backend::parallel_for(parts, [&](Index part) {
    for (Index first = part; first < estimates; first += parts) {
      const Group group(weights, n, first, estimates);
      backend::parallel_blocks(m, strip, [&](Index left, Index width) {
        const Matrix sums = group_sums(columns, group, left, width);
        for (Index k = 0; k < sums.rows(); ++k) {
          auto total = totals.row(part * estimates + group.estimates[k]);
          for (Index f = 0; f <= judged; ++f)
            total.segment(f * m + left, width) += sums.row(k).segment(f * width, width);
        }
      });
    }
  });
  for (Index part = 1; part < parts; ++part)
    totals.topRows(estimates) += totals.middleRows(part * estimates, estimates);
  return totals.topRows(estimates);
}

Errors Reference::averaged(const Matrix& errors) const {
  const auto average = [&](Index first, Index count) {
    const Index reported = errors.cols() - 1;
    const Index used = (precisions_.block(first, 0, count, reported).array() > 0).count();
    return errors.block(first, 0, count, reported).sum() / std::max<Index>(used, 1);
  };
  return {average(0, 1), average(1, 1), average(2, level_count)};
}

double Reference::worst_own_error() const {
  return own_errors_.bottomRows(level_count).colwise().mean().maxCoeff();
}

std::pair<Estimate, Estimate> Reference::mean_and_sd(Index column) const {
  const double scale = 1 / inverse_scales_[column], mean = expected_(0, column);
  if (scale == 0) return {{centres_[column], 0}, {0, 0}};
  const double variance = std::max(expected_(1, column) - mean * mean, 0.0);
  const double sd = std::sqrt(variance), error = moment_errors_(1, column);
  return {{centres_[column] + scale * mean, scale * moment_errors_(0, column)},
          {scale * sd, scale * (std::sqrt(variance + error) - sd)}};
}

Reference::Disagreement Reference::compare(const MatrixView& columns, const VectorView& weights,
                                           double allowed) const {
  const Matrix differences = sums(columns, Matrix(weights))
                                 .reshaped<Eigen::RowMajor>(judged + 1, columns.cols())
                                 .topRows(judged) -
                             expected_;
  const Matrix errors =
      differences.binaryExpr(precisions_, [](double difference, double precision) {
        return precision == 0              ? 0
               : std::isfinite(difference) ? difference * difference * precision
                                           : 1e9;
      });
  // The largest of k squared normals is seldom above 2 log k + 8.
  const double usual = 2 * std::log(errors.size()) + 8;
  Matrix tolerances = own_errors_.array() + allowed;
  tolerances.rightCols(1).array() += weights.squaredNorm();
  return {averaged(errors), errors.cwiseQuotient(tolerances).maxCoeff() / usual};
}

void Reference::persist(Archive& archive) {
  archive("centres", centres_);
  archive("inverse_scales", inverse_scales_);
  archive("thresholds", thresholds_);
  archive("expected", expected_);
  archive("precisions", precisions_);
  archive("own_errors", own_errors_);
  archive("moment_errors", moment_errors_);
}

}  // namespace radonflow
