#include "quantize/cells.hpp"

#include <algorithm>
#include <cmath>

#include "backend/sort.hpp"

namespace radonflow::compression {

IndexVector ranking(const Vector& values) {
  Vector sorted(values.size());
  IndexVector order(values.size());
  backend::sort(values.data(), values.size(), sorted.data(), order.data());
  return order;
}

// Counts in units of 1/n of a value, so that each cell holds `count` of them.
void write_cell_means(const VectorView& sorted, VectorSpan means) {
  const Index count = sorted.size(), n = means.size();
  const double* value = sorted.data();
  Index used = 0;  // of *value
  for (double& mean : means) {
    double whole = 0, parts = -static_cast<double>(used) * *value;
    for (used += count; used >= n; used -= n) whole += *value++;
    if (used > 0) parts += static_cast<double>(used) * *value;
    mean = (static_cast<double>(n) * whole + parts) / static_cast<double>(count);
  }
}

Cells::Cells(const Vector& values, const VectorView& weights, Index n)
    : n_(n), sorted_(values.size()), weights_(weights) {
  if (weights.minCoeff() == weights.maxCoeff()) {
    backend::sort(values.data(), values.size(), sorted_.data());
    return;
  }
  Index kept = 0;
  for (const Index row : ranking(values)) {
    sorted_[kept] = values[row];
    weights_[kept] = weights[row];
    kept += weights[row] > 0;
  }
  sorted_.conservativeResize(kept);
  weights_.conservativeResize(kept);
}

template <class Visit>
void Cells::for_each_piece(const Visit& visit) const {
  constexpr double sliver = 1e-9;  // of a cell: less is the weights' rounding
  Index rank = 0;
  double left = weights_[0] * static_cast<double>(n_);
  for (Index cell = 0; cell < n_; ++cell) {
    for (double room = 1; room > sliver;) {
      const bool is_last = rank + 1 == sorted_.size();
      const double piece = is_last ? room : std::min(room, left);
      if (piece > sliver) visit(cell, rank, piece);
      room -= piece;
      left -= piece;
      if (left <= sliver && !is_last) left += weights_[++rank] * static_cast<double>(n_);
    }
  }
}

Vector Cells::means() const {
  Vector means = Vector::Zero(n_);
  for_each_piece(
      [&](Index cell, Index rank, double piece) { means[cell] += piece * sorted_[rank]; });
  return means;
}

Vector Cells::representatives() const {
  const double range = sorted_[sorted_.size() - 1] - sorted_[0];
  if (!std::isnormal(range)) return Vector::Constant(n_, sorted_[0]);
  Eigen::ArrayXd z = (sorted_.array() - sorted_[0]) / range;
  z -= (weights_.array() * z).sum();
  z /= std::sqrt((weights_.array() * z.square()).sum());
  const double square_weight = 1 / (1e-6 + (weights_.array() * (z.square() - 1).square()).sum());

  // Each cell starts at its median. The errors are those of Σ z and Σ z².
  IndexVector first = IndexVector::Constant(n_, -1), last(n_), chosen(n_);
  Vector filled = Vector::Zero(n_);
  for_each_piece([&](Index cell, Index rank, double piece) {
    if (first[cell] < 0) first[cell] = rank;
    if (filled[cell] < 0.499999) chosen[cell] = rank;
    last[cell] = rank;
    filled[cell] += piece;
  });
  double mean_error = z(chosen).sum(), square_error = (z(chosen).square() - 1).sum();

  // Outer cells are the widest, so they go first, and the inner ones seldom need to move. A move
  // pays a little for its length, lest a negligible gain send a point to the edge of its cell.
  for (Index turn = 0; turn < 2 * n_; ++turn) {
    const Index depth = turn % n_ / 2, cell = turn % 2 == 0 ? depth : n_ - 1 - depth;
    const double from = z[chosen[cell]];
    double least = std::pow(mean_error, 2) + square_weight * std::pow(square_error, 2) - 1e-9;
    for (Index rank = first[cell]; rank <= last[cell]; ++rank) {
      const double shift = z[rank] - from;
      const double cost = std::pow(mean_error + shift, 2) + 0.1 * shift * shift +
                          square_weight * std::pow(square_error + shift * (z[rank] + from), 2);
      if (cost >= least) continue;
      least = cost;
      chosen[cell] = rank;
    }
    mean_error += z[chosen[cell]] - from;
    square_error += std::pow(z[chosen[cell]], 2) - from * from;
  }
  return sorted_(chosen);
}

}  // namespace radonflow::compression
