#pragma once

#include <cstddef>

namespace radonflow::backend {

template <class Number>
struct RowsOf {
  Number* data;
  std::ptrdiff_t stride, count, dim;

  Number* operator[](std::ptrdiff_t row) const { return data + row * stride; }
};

/// The loops of rows.hpp, on one block of rows.
struct RowLoops {
  using Index = std::ptrdiff_t;
  using In = RowsOf<const double>;
  using Out = RowsOf<double>;

  /// A null `origin`, `scale` or `shift` has no effect.
  void (*map)(In in, const double* origin, const double* scale, const double* shift, Out out);
  void (*dots)(In a, In b, double* dots);
  void (*pulls)(In x, const double* centre, const double* stiffness, Out pulls, double* energies);
  void (*scale)(In in, const double* factors, Out out);
  void (*add_scaled)(In in, In steps, const double* factors, Out out);
  double (*advance)(In in, double step_size, In steps, Out out);
  double (*squares)(In in);
  void (*transpose)(In in, Out out);
  void (*features)(In x, const double* centre, const double* scale, In thresholds, Out features);

  /// Adds, for each column, the weighted sums of y = x − origin, y², s, s² and y·s to five rows.
  void (*add_moments)(In x, In s, const double* weights, const double* origin, double* sums);
};

}  // namespace radonflow::backend
