#include "estimates/mixing.hpp"

#include <cmath>

#include "backend/threads.hpp"
#include "core/statistics.hpp"

namespace radonflow {

// The variance of a mean of h draws is the variance of one, times the time, over h.
Mixing mixing_of(const Particles& draws, Index chains) {
  const Index half = draws.points.rows() / chains / 2, dim = draws.points.cols();
  if (half == 0) return {};
  const Eigen::RowVectorXd centre = column_means(draws.points);

  // A row for each half of each chain.
  Matrix means = Matrix::Zero(2 * chains, 2 * dim + 1), squares = means;
  backend::parallel_for(2 * chains, [&](Index k) {
    Eigen::RowVectorXd statistics(means.cols());
    for (Index t = k / chains * half; t < (k / chains + 1) * half; ++t) {
      const Index row = t * chains + k % chains;
      statistics.head(dim) = draws.points.row(row) - centre;
      statistics.segment(dim, dim) = statistics.head(dim).cwiseAbs();
      statistics[2 * dim] = draws.log_density[row] - draws.log_density[0];
      means.row(k) += statistics * (1.0 / half);
      squares.row(k) += statistics.cwiseAbs2() * (1.0 / half);
    }
  });
  const Vector total = column_means(squares) - column_means(means).cwiseAbs2();
  const Vector between = column_variances(means);
  const Matrix changes = means.bottomRows(chains) - means.topRows(chains);
  const Vector drift = column_means(changes);
  const Vector drift_noise = column_variances(changes) / chains;

  const double log_count = std::log(means.cols());
  Mixing mixing{0, 0, false};
  for (Index j = 0; j < means.cols(); ++j) {
    if (j == 2 * dim && total[j] < 1e-12) continue;  // a uniform density
    const double share = between[j] > 0 && std::isfinite(total[j]) ? between[j] / total[j] : 1;
    // The odds of that share are a ratio of variances, whose logarithm has a variance of 1/chains.
    const double chance = std::exp(std::sqrt(2 * log_count / chains));
    mixing.slowest_time =
        std::max(mixing.slowest_time, half * share / (share + chance * (1 - share)));
    mixing.typical_time += half * share / means.cols();
    mixing.drifting |= drift[j] * drift[j] > (12 + 4 * log_count) * drift_noise[j];
  }
  mixing.typical_time = std::max(mixing.typical_time, 1.0);
  mixing.slowest_time = std::max(mixing.slowest_time, mixing.typical_time);
  return mixing;
}

}  // namespace radonflow
