#pragma once

#include <cstddef>

namespace radonflow::backend {

template <class Number>
struct RowsOf {
  Number* data;
  std::ptrdiff_t stride, count, dim;

  Number* operator[](std::ptrdiff_t row) const { return data + row * stride; }
};

struct RowLoops {
  using Index = std::ptrdiff_t;
  using In = RowsOf<const double>;
  using Out = RowsOf<double>;

  /// out = (in − origin) ∘ scale + shift. `out` may be `in`.
  void (*map)(In in, const double* origin, const double* scale, const double* shift, Out out);

  void (*dots)(In a, In b, double* dots);

  /// Adds, for each column, the weighted sums of y = x − origin, y², s, s² and y·s to five rows.
  void (*add_moments)(In x, In s, const double* weights, const double* origin, double* sums);

  /// out = in + factor_i · steps, for each row i. `out` may be either of them.
  void (*add_scaled)(In in, In steps, const double* factors, Out out);
};

}  // namespace radonflow::backend
