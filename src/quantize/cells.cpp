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

Vector Cells::means() const {
  Vector means = Vector::Zero(n_);
  constexpr double sliver = 1e-9;  // of a cell: less is the weights' rounding
  Index rank = 0;
  double left = weights_[0] * static_cast<double>(n_);
  for (Index cell = 0; cell < n_; ++cell) {
    for (double room = 1; room > sliver;) {
      const bool is_last = rank + 1 == sorted_.size();
      const double piece = is_last ? room : std::min(room, left);
      if (piece > sliver) means[cell] += piece * sorted_[rank];
      room -= piece;
      left -= piece;
      if (left <= sliver && !is_last) left += weights_[++rank] * static_cast<double>(n_);
    }
  }
  return means;
}

}  // namespace radonflow::compression
