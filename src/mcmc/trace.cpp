#include "mcmc/trace.hpp"

#include "backend/threads.hpp"
#include "core/particles.hpp"

namespace radonflow {

Trace::Trace(Index chains, Index dim)
    : stored_{Matrix(0, dim), {}, {}, Matrix(0, dim)}, counts_(IndexVector::Zero(chains)) {}

void Trace::reserve(Index transitions, Index most_rows) {
  counts_.setConstant(this->transitions());
  const Index most_length = std::max<Index>(most_rows / chains(), 1);
  if (const Index factor = backend::block_count(transitions / spacing_, most_length); factor > 1) {
    spacing_ *= factor;
    for (Index row = 0; row < rows(); ++row)
      copy_row(stored_, row_before_thinning(row, chains(), factor), stored_, row);
  }
  resize(transitions / spacing_ * chains());
}

void Trace::resize(Index rows) {
  stored_.points.conservativeResize(rows, Eigen::NoChange);
  stored_.scores.conservativeResize(rows, Eigen::NoChange);
  stored_.log_density.conservativeResize(rows);
}

void Trace::add(const Particles& chains, Index chain) {
  if (++counts_[chain] % spacing_ != 0) return;
  copy_row(chains, chain, stored_, (counts_[chain] / spacing_ - 1) * counts_.size() + chain);
}

Particles Trace::draws(const std::vector<bool>& wanted) const {
  std::vector<Index> chosen;
  for (Index row = 0, count = rows(); row < count; ++row) {
    if (wanted[row % chains()]) chosen.push_back(row);
  }
  return rows_of(stored_, chosen);
}

Particles Trace::recent_means() const {
  const Index length = rows() / chains(), count = (length + 1) / 2;
  Particles means{Matrix::Zero(chains(), stored_.points.cols()), {}, Vector::Zero(chains()), {}};
  for (Index t = length - count; t < length; ++t) {
    means.points += stored_.points.middleRows(t * chains(), chains()) / count;
    means.log_density += stored_.log_density.segment(t * chains(), chains()) / count;
  }
  return means;
}

Particles Trace::take() {
  resize(rows());
  stored_.weights.setConstant(rows(), 1.0 / rows());
  counts_.setZero();
  return std::move(stored_);
}

void Trace::persist(Archive& archive) {
  for (Index row = 0; row < stored_.points.rows() && !archive.restoring(); ++row) {
    if (row / chains() < counts_[row % chains()] / spacing_) continue;
    stored_.points.row(row).setZero();  // it is yet to be written
    stored_.scores.row(row).setZero();
    stored_.log_density[row] = 0;
  }
  archive("stored", stored_);
  archive("counts", counts_);
  archive("spacing", spacing_);
}

}  // namespace radonflow
