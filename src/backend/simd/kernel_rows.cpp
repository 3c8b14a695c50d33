#include <memory>

#include "backend/dispatch.hpp"
#include "backend/simd/elementary.hpp"

// After the functions of Lanes, which the kernels' formulas call.
#include "backend/kernel_row_loops.hpp"
#include "backend/pair_loops.hpp"

namespace radonflow::backend {
namespace {

using Form = Profile::Form;
using Row = KernelRowLoops::Row;
constexpr Index block = PairLoops::block;
constexpr Index height = 4;  // vectors in registers at once
constexpr double infinity = __builtin_inf();

template <Form form, bool stein>
double add_row_of(const Profile profile, const Row row, double factor, double* sums) {
  Lanes least = broadcast(infinity);
  for (Index first = 0; first < row.blocks * block; first += height * lanes) {
    SteinPair<Lanes> pairs[height] = {};
    Index at = first / block * block * row.dim + first % block, k = 0;
    do {
      for (Index h = 0; h < height; ++h) {
        const Lanes z = load(row.x + at + h * lanes) - row.y[k];
        pairs[h].r2 += z * z;
        if (!stein) continue;
        const Lanes score = load(row.x_scores + at + h * lanes);
        pairs[h].scores += score * row.y_score[k];
        pairs[h].divergence += z * (score - row.y_score[k]);
      }
      at += block;
    } while (++k < row.dim);
    for (Index h = 0; h < height; ++h) {
      const Derivatives<Lanes> phi = derivatives<form>(profile, pairs[h].r2);
      pairs[h].divergence += static_cast<double>(row.dim);
      const Lanes value = stein ? stein_kernel(phi, pairs[h], profile.inverse_b2) : phi.value;
      const Lanes sum = load(sums + first + h * lanes) + factor * value;
      store(sums + first + h * lanes, sum);
      least = min(sum, least);
    }
  }
  return smallest(least);
}

template <int form = 0>
double add_row(const Profile& profile, const Row& row, double factor, double* sums) {
  if constexpr (Form{form} != Form::mixture) {
    if (profile.form != Form{form}) return add_row<form + 1>(profile, row, factor, sums);
  }
  return row.x_scores ? add_row_of<Form{form}, true>(profile, row, factor, sums)
                      : add_row_of<Form{form}, false>(profile, row, factor, sums);
}

/// The least of a[j] − 2·b[j] over the places j whose sign is −1.
double least_unchosen(const double* a, const double* b, const double* signs, Index size) {
  Lanes least = broadcast(infinity);
  Index j = 0;
  for (; j + lanes <= size; j += lanes) {
    least = min(load(signs + j) < 0 ? load(a + j) - 2 * load(b + j) : least, least);
  }
  double result = smallest(least);
  for (; j < size; ++j) {
    if (signs[j] < 0 && a[j] - 2 * b[j] < result) result = a[j] - 2 * b[j];
  }
  return result;
}

// A walk gives each consecutive pair the signs that oppose the imbalance so far. Then each chosen
// point in turn trades signs with the best of the others. The diagonal of `gram` is constant.
void balance_signs(const double* gram, Index size, double* signs) {
  const auto imbalance = std::make_unique<double[]>(size);  // gram · signs
  const auto shift = [&, sums = imbalance.get()](Index plus, Index minus, double amount) {
    for (Index j = 0; j < size; ++j) {
      sums[j] += amount * (gram[plus * size + j] - gram[minus * size + j]);
    }
  };
  for (Index i = 0; i < size; i += 2) {
    signs[i] = imbalance[i] <= imbalance[i + 1] ? 1 : -1;
    signs[i + 1] = -signs[i];
    shift(i, i + 1, signs[i]);
  }
  for (Index i = 0; i < size; ++i) {
    if (signs[i] < 0) continue;
    const double* row = gram + i * size;
    const double best = least_unchosen(imbalance.get(), row, signs, size);
    if (!(best < imbalance[i] - 2 * row[i])) continue;
    Index j = 0;
    while (signs[j] > 0 || imbalance[j] - 2 * row[j] != best) ++j;
    signs[i] = -1;
    signs[j] = 1;
    shift(j, i, 2);
  }
}

}  // namespace

RADONFLOW_PROVIDE(KernelRowLoops, add_row<>, balance_signs)

}  // namespace radonflow::backend
