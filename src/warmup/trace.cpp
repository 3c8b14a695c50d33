#include "warmup/trace.hpp"

#include <cmath>

#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {

void Trace::restart(Index spacing, Index most_rows) {
  length_ = transitions_ = 0;
  spacing_ = spacing;
  most_rows_ = most_rows;
}

void Trace::resize(Index rows) {
  stored_.points.conservativeResize(rows, stored_.points.cols());
  stored_.scores.conservativeResize(rows, stored_.points.cols());
  stored_.log_density.conservativeResize(rows);
}

void Trace::add(const Particles& chains) {
  if (++transitions_ % spacing_ != 0) return;
  chains_ = chains.points.rows();
  if (stored_.points.rows() == 0) stored_.points.resize(0, chains.points.cols());
  if (stored_.points.rows() < rows() + chains_) resize(2 * rows() + 8 * chains_);
  for (Index c = 0; c < chains_; ++c) copy_row(chains, c, stored_, rows() + c);
  ++length_;
  if (rows() < most_rows_ || length_ % 2 != 0) return;
  length_ /= 2;
  spacing_ *= 2;
  for (Index row = 0; row < rows(); ++row) {
    copy_row(stored_, row + (row / chains_ + 1) * chains_, stored_, row);
  }
}

Particles Trace::draws() const {
  return {stored_.points.topRows(rows()), Vector::Constant(rows(), 1.0 / rows()),
          stored_.log_density.head(rows()), stored_.scores.topRows(rows())};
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
  const Particles judged = draws(kept);
  const Index chains = judged.points.rows() / length_;
  const Index half = length_ / 2;
  const Index dim = judged.points.cols();
  Matrix statistics(judged.points.rows(), 2 * dim + 1);
  statistics.leftCols(dim) = centred(judged.points);
  statistics.middleCols(dim, dim) = statistics.leftCols(dim).cwiseAbs();
  statistics.col(2 * dim) = judged.log_density;

  Matrix means = Matrix::Zero(2 * chains, statistics.cols());
  for (Index t = 0; t < 2 * half; ++t) {
    means.middleRows(t / half * chains, chains) += statistics.middleRows(t * chains, chains);
  }
  means /= half;
  const Vector total = column_variances(statistics);
  const Vector between = column_variances(means);
  const Matrix changes = means.bottomRows(chains) - means.topRows(chains);
  const Vector drift = column_means(changes);
  const Vector drift_noise = column_variances(changes) / chains;

  Mixing mixing{static_cast<double>(half), 0, false};
  for (Index j = 0; j < statistics.cols(); ++j) {
    if (j == 2 * dim && total[j] < 1e-12) continue;  // a uniform density
    const double size = between[j] > 0 && std::isfinite(total[j]) ? total[j] / between[j] : 1;
    mixing.worst_size = std::min(mixing.worst_size, size);
    mixing.typical_time += half * spacing_ / size / statistics.cols();
    mixing.drifting |=
        drift[j] * drift[j] > (12 + 2 * std::log(statistics.cols())) * drift_noise[j];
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
