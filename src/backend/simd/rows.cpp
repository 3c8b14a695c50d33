#include <type_traits>

#include "backend/dispatch.hpp"
#include "backend/row_loops.hpp"
#include "backend/simd/lanes.hpp"

namespace radonflow::backend {
namespace {

using In = RowLoops::In;
using Out = RowLoops::Out;

/// Calls body(dim), with a compile-time constant if the rows are short.
template <Index known = 1, class Body>
void with_dim(Index dim, const Body& body) {
  if constexpr (known > 4) {
    body(dim);
  } else if (dim == known) {
    body(std::integral_constant<Index, known>());
  } else {
    with_dim<known + 1>(dim, body);
  }
}

/// Calls body(get, put) for groups of columns: vectors of them, and then the rest one by one.
template <class Dim, class Body>
[[gnu::always_inline]] inline void along_row(Dim dim, const Body& body) {
  Index j = 0;
  for (; j + lanes <= dim; j += lanes) {
    body([j](const double* from) { return load(from + j); },
         [j](double* to, Lanes values) { store(to + j, values); });
  }
  for (; j < dim; ++j) {
    body([j](const double* from) { return from[j]; },
         [j](double* to, double value) { to[j] = value; });
  }
}

void map(In in, const double* origin, const double* scale, const double* shift, Out out) {
  with_dim(in.dim, [=](auto dim) {
    for (Index i = 0; i < in.count; ++i) {
      along_row(dim, [=](auto get, auto put) {
        put(out[i], (get(in[i]) - get(origin)) * get(scale) + get(shift));
      });
    }
  });
}

void dots(In a, In b, double* result) {
  with_dim(a.dim, [=](auto dim) {
    for (Index i = 0; i < a.count; ++i) {
      Lanes wide{};
      Index j = 0;
      for (; j + lanes <= dim; j += lanes) wide += load(a[i] + j) * load(b[i] + j);
      double total = dim >= lanes ? sum(wide) : 0;
      for (; j < dim; ++j) total += a[i][j] * b[i][j];
      result[i] = total;
    }
  });
}

void add_moments(In x, In s, const double* weights, const double* origin, double* sums) {
  along_row(x.dim, [=](auto get, auto put) {
    decltype(get(origin)) totals[5] = {};
    for (Index i = 0; i < x.count; ++i) {
      const auto y = get(x[i]) - get(origin);
      const auto score = get(s[i]);
      totals[0] += weights[i] * y;
      totals[1] += weights[i] * y * y;
      totals[2] += weights[i] * score;
      totals[3] += weights[i] * score * score;
      totals[4] += weights[i] * y * score;
    }
    for (Index k = 0; k < 5; ++k) put(sums + k * x.dim, get(sums + k * x.dim) + totals[k]);
  });
}

void add_scaled(In in, In steps, const double* factors, Out out) {
  with_dim(in.dim, [=](auto dim) {
    for (Index i = 0; i < in.count; ++i) {
      const double factor = factors[i];
      along_row(dim, [=](auto get, auto put) { put(out[i], get(in[i]) + factor * get(steps[i])); });
    }
  });
}

}  // namespace

RADONFLOW_PROVIDE(RowLoops, map, dots, add_moments, add_scaled)

}  // namespace radonflow::backend
