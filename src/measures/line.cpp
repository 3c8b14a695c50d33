#include "measures/line.hpp"

#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "backend/buffer.hpp"
#include "backend/sort.hpp"
#include "backend/threads.hpp"

namespace radonflow {
namespace {

/// A set's values in order, then +∞.
class SortedSet {
 public:
  void assign(const MatrixView& column, const Vector& weights) {
    const Matrix copy = column.outerStride() == 1 ? Matrix() : Matrix(column);
    const double* values = copy.size() > 0 ? copy.data() : column.data();
    size_ = column.rows();
    values_ = backend::room_in(storage_, size_ + 1);
    values_[size_] = HUGE_VAL;
    share_ = weights[0];
    if ((weights.array() == share_).all()) return backend::sort(values, size_, values_);
    IndexVector order(size_);
    backend::sort(values, size_, values_, order.data());
    reached_.setZero(size_ + 1);
    for (Index k = 0; k < size_; ++k) reached_[k + 1] = reached_[k] + weights[order[k]];
  }

  [[nodiscard]] Index size() const { return size_; }
  double operator[](Index k) const { return values_[k]; }

  [[nodiscard]] double weight_of_first(Index count) const {
    return reached_.size() > 0 ? reached_[count] : share_ * count;
  }

 private:
  Vector storage_, reached_;
  double *values_ = nullptr, share_ = 0;
  Index size_ = 0;
};

/// A walk up through both sets at once, which has passed i values of x and j of y.
struct Merge {
  Index i = 0, j = 0;
  double place = 0;
  CdfIntegrals integrals;

  void start_after(Index count, const SortedSet& x, const SortedSet& y) {
    i = std::max<Index>(0, count - y.size());
    for (Index most = std::min(count, x.size()); i < most;) {
      const Index middle = (i + most) / 2;
      if (x[middle] <= y[count - middle - 1]) {
        i = middle + 1;
      } else {
        most = middle;
      }
    }
    j = count - i;
    place = std::max(i > 0 ? x[i - 1] : -HUGE_VAL, j > 0 ? y[j - 1] : -HUGE_VAL);
  }

  [[gnu::always_inline]] void step(const SortedSet& x, const SortedSet& y) {
    const double f = x.weight_of_first(i), g = y.weight_of_first(j);
    const double next = std::min(x[i], y[j]), gap = next - std::exchange(place, next);
    integrals.squared_gap += gap * (f - g) * (f - g);
    integrals.x_spread += gap * f * (1 - f);
    integrals.y_spread += gap * g * (1 - g);
    const Index passes_x = x[i] <= y[j];
    i += passes_x;
    j += 1 - passes_x;
  }
};

}  // namespace

CdfIntegrals cdf_integrals(const MatrixView& x, const Vector& a, const MatrixView& y,
                           const Vector& b) {
  SortedSet xs, ys;
  const Index gaps = x.size() + y.size() - 1;
  backend::parallel_for(2, [&](Index k) { k == 0 ? xs.assign(x, a) : ys.assign(y, b); });

  // Each step of a merge waits for the last, so a thread takes two merges in turn.
  constexpr Index block = 1 << 14;
  std::vector<std::array<Merge, 2>> merges(backend::block_count(gaps, block));
  backend::parallel_blocks(gaps, block, [&](Index first, Index size) {
    Merge low, high;
    low.start_after(1 + first, xs, ys);
    high.start_after(1 + first + size / 2, xs, ys);
    for (Index k = 0; k < size / 2; ++k) {
      low.step(xs, ys);
      high.step(xs, ys);
    }
    if (size % 2 == 1) high.step(xs, ys);
    merges[first / block] = {low, high};
  });
  CdfIntegrals total;
  for (const auto& pair : merges) {
    for (const Merge& merge : pair) {
      total.squared_gap += merge.integrals.squared_gap;
      total.x_spread += merge.integrals.x_spread;
      total.y_spread += merge.integrals.y_spread;
    }
  }
  return total;
}

}  // namespace radonflow
