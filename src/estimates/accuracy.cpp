#include "estimates/accuracy.hpp"

#include <cmath>
#include <numbers>

#include "core/statistics.hpp"

namespace radonflow {

// R² = 1 + (variance between the groups' means) / (variance within a group).
Vector nested_r_hat(const MatrixView& columns) {
  const Eigen::RowVectorXd centre = column_means(columns);
  Matrix offsets = Matrix::Zero(group_count, columns.cols()), distances = offsets;
  Eigen::RowVectorXd squares = Eigen::RowVectorXd::Zero(columns.cols());
  const double weight = static_cast<double>(group_count) / columns.rows();
  for (Index i = 0; i < columns.rows(); ++i) {
    const auto offset = columns.row(i) - centre;
    offsets.row(i % group_count) += weight * offset;
    distances.row(i % group_count) += weight * offset.cwiseAbs();
    squares += weight / group_count * offset.cwiseAbs2();
  }
  const auto ratio = [&](const Matrix& means) -> Eigen::ArrayXd {
    const Eigen::ArrayXd within = squares - means.cwiseAbs2().colwise().mean();
    const Eigen::ArrayXd between = column_variances(means) * group_count / (group_count - 1.0);
    return between / within.max(1e-9 * squares.transpose().array());
  };
  return (1 + ratio(offsets).max(ratio(distances))).sqrt();
}

Matrix monte_carlo_errors(const Reference& reference, const MatrixView& values,
                          const VectorView& weights) {
  // Errors from 16 groups follow Student's law, whose 97.5% point is this much above the normal's.
  constexpr double widening = 1.09;
  // Variances lean most on control variates. Each half's are fitted on the other half, so the two
  // share an error that the groups do not show, and that can be as large as the one they do.
  constexpr double sd_widening = std::numbers::sqrt2;
  const Eigen::RowVectorXd means = weights.transpose() * values;
  Eigen::RowVectorXd variances = Eigen::RowVectorXd::Zero(values.cols());
  for (Index i = 0; i < values.rows(); ++i)
    variances += weights[i] * (values.row(i) - means).cwiseAbs2();

  Matrix errors(2, values.cols());
  for (Index j = 0; j < values.cols(); ++j) {
    const auto [mean, sd] = reference.mean_and_sd(j);
    errors(0, j) = std::hypot(widening * mean.standard_error, means[j] - mean.value);
    errors(1, j) = std::hypot(sd_widening * sd.standard_error, std::sqrt(variances[j]) - sd.value);
  }
  return errors;
}

}  // namespace radonflow
