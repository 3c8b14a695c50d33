#include "backend/dispatch.hpp"
#include "backend/row_loops.hpp"
#include "backend/simd/transpose.hpp"

namespace radonflow::backend {
namespace {

using In = RowLoops::In;
using Out = RowLoops::Out;

/// Sets each vector of each row i to body(i, get). A group of rows is read before any is written,
/// since a load that overlaps a recent partial store would wait for it.
template <Index group = 8, class Body>
[[gnu::always_inline]] inline void fill_rows(Out out, const Body& body, Index i = 0) {
  for (; i + group <= out.count; i += group) {
    for_each_vector(
        out.dim, [&](auto get, auto put) __attribute__((always_inline)) {
          Lanes values[group];
#pragma GCC unroll 8
          for (Index k = 0; k < group; ++k) values[k] = body(i + k, get);
#pragma GCC unroll 8
          for (Index k = 0; k < group; ++k) put(out[i + k], values[k]);
        });
  }
  if constexpr (group > 1) fill_rows<1>(out, body, i);
}

/// Sets `totals[i]` to the sum of body(i, get, put) over the vectors of row i.
template <class Body>
[[gnu::always_inline]] inline void sum_along_rows(In rows, double* totals, const Body& body) {
  Index i = 0;
  for (; i + lanes <= rows.count; i += lanes) {
    Lanes sums[lanes] = {};
    for_each_vector(
        rows.dim, [&](auto get, auto put) __attribute__((always_inline)) {
#pragma GCC unroll 8
          for (Index k = 0; k < lanes; ++k) sums[k] += body(i + k, get, put);
        });
    store(totals + i, sum_each(sums));
  }
  for (; i < rows.count; ++i) {
    Lanes terms{};
    for_each_vector(rows.dim, [&](auto get, auto put) { terms += body(i, get, put); });
    totals[i] = sum(terms);
  }
}

/// Σ terms² over the vectors that the body returns, in several sums to hide their latency.
template <class Body>
[[gnu::always_inline]] inline double sum_of_squares(In rows, const Body& body) {
  Lanes a{}, b{}, c{}, d{};
  for (Index i = 0; i < rows.count; ++i) {
    for_each_vector(rows.dim, [&](auto get, auto put) {
      const Lanes terms = body(i, get, put);
      const Lanes next = a + terms * terms;
      a = b, b = c, c = d, d = next;
    });
  }
  return sum((a + b) + (c + d));
}

void map(In in, const double* origin, const double* scale, const double* shift, Out out) {
  fill_rows(out, [=](Index i, auto get) {
    const Lanes offset = get(in[i]) - (origin ? get(origin) : Lanes{});
    return offset * (scale ? get(scale) : broadcast(1)) + (shift ? get(shift) : Lanes{});
  });
}

void dots(In a, In b, double* result) {
  sum_along_rows(a, result, [=](Index i, auto get, auto) { return get(a[i]) * get(b[i]); });
}

void pulls(In x, const double* centre, const double* stiffness, Out out, double* energies) {
  sum_along_rows(x, energies, [=](Index i, auto get, auto put) {
    const Lanes offset = get(centre) - get(x[i]);
    const Lanes pull = offset * get(stiffness);
    put(out[i], pull);
    return offset * pull;
  });
}

void scale(In in, const double* factors, Out out) {
  fill_rows(out, [=](Index i, auto get) { return factors[i] * get(in[i]); });
}

void add_scaled(In in, In steps, const double* factors, Out out) {
  fill_rows(out, [=](Index i, auto get) { return get(in[i]) + factors[i] * get(steps[i]); });
}

double advance(In in, double step_size, In steps, Out out) {
  return sum_of_squares(in, [=](Index i, auto get, auto put) {
    const Lanes moved = get(in[i]) + step_size * get(steps[i]);
    put(out[i], moved);
    return moved;
  });
}

double squares(In in) {
  return sum_of_squares(in, [=](Index i, auto get, auto) { return get(in[i]); });
}

void transpose_rows(In in, Out out) {
  copy_transposed(in.data, in.stride, in.count, in.dim, out.data, out.stride);
}

void features(In x, const double* centre, const double* scale, In thresholds, Out out) {
  for (Index i = 0; i < x.count; ++i) {
    for_each_vector(x.dim, [=](auto get, auto put) {
      const Lanes value = get(x[i]), z = (value - get(centre)) * get(scale);
      put(out[i], z);
      put(out[i] + x.dim, z * z);
      for (Index l = 0; l < 5; ++l)
        put(out[i] + (2 + l) * x.dim, value < get(thresholds[l]) ? broadcast(1) : 0);
      put(out[i] + 7 * x.dim, (z * z) * (z * z));
    });
  }
}

void add_moments(In x, In s, const double* weights, const double* origin, double* sums) {
  for_each_vector(x.dim, [=](auto get, auto put) {
    Lanes totals[5] = {};
    for (Index i = 0; i < x.count; ++i) {
      const Lanes y = get(x[i]) - get(origin);
      const Lanes score = get(s[i]);
      totals[0] += weights[i] * y;
      totals[1] += weights[i] * y * y;
      totals[2] += weights[i] * score;
      totals[3] += weights[i] * score * score;
      totals[4] += weights[i] * y * score;
    }
    for (Index k = 0; k < 5; ++k) put(sums + k * x.dim, get(sums + k * x.dim) + totals[k]);
  });
}

}  // namespace

RADONFLOW_PROVIDE(RowLoops, map, dots, pulls, scale, add_scaled, advance, squares, transpose_rows,
                  features, add_moments)

}  // namespace radonflow::backend
