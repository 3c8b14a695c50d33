#include "warmup/trace.hpp"

#include <cmath>

#include "backend/rows.hpp"
#include "backend/threads.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {

void Trace::restart(Index spacing, Index most_rows) {
  length_ = transitions_ = 0;
  spacing_ = spacing;
  most_rows_ = most_rows;
}

void Trace::resize(Index rows) {
  const Index kept = this->rows(), dim = stored_.points.cols();
  for (Matrix* matrix : {&stored_.points, &stored_.scores}) {
    Matrix resized = large_matrix(rows, dim);
    if (kept > 0) backend::copy_rows(matrix->topRows(kept), resized.topRows(kept));
    *matrix = std::move(resized);
  }
  stored_.log_density.conservativeResize(rows);
}

void Trace::add(const Particles& chains) {
  if (++transitions_ % spacing_ != 0) return;
  chains_ = chains.points.rows();
  if (stored_.points.rows() == 0) stored_.points.resize(0, chains.points.cols());
  if (stored_.points.rows() < rows() + chains_) {  // memory costs nothing until it is touched
    resize(std::min(4 * rows() + 16 * chains_, std::max(most_rows_, rows()) + 2 * chains_));
  }
  backend::copy_rows(chains.points, stored_.points.middleRows(rows(), chains_));
  backend::copy_rows(chains.scores, stored_.scores.middleRows(rows(), chains_));
  stored_.log_density.segment(rows(), chains_) = chains.log_density;
  ++length_;
  if (rows() < most_rows_ || length_ % 2 != 0) return;
  length_ /= 2;
  spacing_ *= 2;
  for (Index row = 0; row < rows(); ++row) {
    copy_row(stored_, row + (row / chains_ + 1) * chains_, stored_, row);
  }
}

Particles Trace::draws() const {
  return {backend::copy_of(points()), Vector::Constant(rows(), 1.0 / rows()), log_density(),
          backend::copy_of(scores())};
}

Particles Trace::draws(const std::vector<bool>& kept) const {
  std::vector<Index> chosen;
  for (Index row = 0; row < rows(); ++row) {
    if (kept[row % chains_]) chosen.push_back(row);
  }
  return rows_of(stored_, chosen);
}

Particles Trace::recent_means() const {
  const Index count = (length_ + 1) / 2;
  Particles means{Matrix::Zero(chains_, stored_.points.cols()), {}, Vector::Zero(chains_), {}};
  for (Index t = length_ - count; t < length_; ++t) {
    means.points += stored_.points.middleRows(t * chains_, chains_) / count;
    means.log_density += stored_.log_density.segment(t * chains_, chains_) / count;
  }
  return means;
}

Trace::Mixing Trace::mixing(const std::vector<bool>& kept) const {
  std::vector<Index> judged;
  for (Index c = 0; c < chains_; ++c) {
    if (kept[c]) judged.push_back(c);
  }
  const Index chains = std::ssize(judged), half = length_ / 2, dim = stored_.points.cols();
  Eigen::RowVectorXd centre(2 * dim + 1);
  centre << column_means(recent_means().points(judged, Eigen::seqN(0, dim))).transpose(),
      Eigen::RowVectorXd::Zero(dim), stored_.log_density[judged[0]];

  // A row for each half of each chain.
  Matrix means = Matrix::Zero(2 * chains, centre.size()), squares = means;
  backend::parallel_for(2 * chains, 1.5 * half * dim, [&](Index k) {
    Eigen::RowVectorXd statistics(centre.size());
    for (Index t = k / chains * half; t < (k / chains + 1) * half; ++t) {
      const Index row = t * chains_ + judged[k % chains];
      statistics.head(dim) = stored_.points.row(row) - centre.head(dim);
      statistics.segment(dim, dim) = statistics.head(dim).cwiseAbs();
      statistics[2 * dim] = stored_.log_density[row] - centre[2 * dim];
      means.row(k) += statistics * (1.0 / half);
      squares.row(k) += statistics.cwiseAbs2() * (1.0 / half);
    }
  });
  const Vector total = column_means(squares) - column_means(means).cwiseAbs2();
  const Vector between = column_variances(means);
  const Matrix changes = means.bottomRows(chains) - means.topRows(chains);
  const Vector drift = column_means(changes);
  const Vector drift_noise = column_variances(changes) / chains;

  Mixing mixing{static_cast<double>(half), 0, false};
  for (Index j = 0; j < means.cols(); ++j) {
    if (j == 2 * dim && total[j] < 1e-12) continue;  // a uniform density
    const double size = between[j] > 0 && std::isfinite(total[j]) ? total[j] / between[j] : 1;
    mixing.worst_size = std::min(mixing.worst_size, size);
    mixing.typical_time += half * spacing_ / size / means.cols();
    mixing.drifting |= drift[j] * drift[j] > (12 + 2 * std::log(means.cols())) * drift_noise[j];
  }
  return mixing;
}

void Trace::persist(Archive& archive) {
  if (!archive.restoring()) resize(rows());
  archive("stored", stored_);
  archive("chains", chains_);
  archive("length", length_);
  archive("transitions", transitions_);
  archive("spacing", spacing_);
  archive("most_rows", most_rows_);
}

}  // namespace radonflow
