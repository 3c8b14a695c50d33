#include "backend/dispatch.hpp"
#include "backend/marginal_loops.hpp"
#include "backend/simd/lanes.hpp"

namespace radonflow::backend {
namespace {

// Several searches advance together, so that each hides the others' waits for memory.
template <Index width>
void search_bins(const double* edges, const double* values, std::uint8_t* bins) {
  Index found[width] = {};
  for (Index step = marginal_bins / 2; step > 0; step /= 2) {
    for (Index i = 0; i < width; ++i) found[i] += (edges[found[i] + step - 1] < values[i]) * step;
  }
  for (Index i = 0; i < width; ++i) bins[i] = static_cast<std::uint8_t>(found[i]);
}

void find_bins(const double* edges, const double* values, Index size, std::uint8_t* bins) {
  constexpr Index width = 64;
  Index i = 0;
  for (; i + width <= size; i += width) search_bins<width>(edges, values + i, bins + i);
  for (; i < size; ++i) search_bins<1>(edges, values + i, bins + i);
}

/// costs[i] += cost(z[i], table[bins[i]])
template <class Cost>
void add_costs(const float* table, MarginalRange rows, float* __restrict costs, const Cost& cost) {
  Index i = 0;
#ifdef __AVX512F__
  // The table fits in 16 registers, where looking up is several times faster than a gather.
  __m512 parts[16];
  for (Index k = 0; k < 16; ++k) parts[k] = _mm512_loadu_ps(table + 16 * k);
  for (; i + 16 <= rows.size; i += 16) {
    const __m512i bins = _mm512_cvtepu8_epi32(_mm_loadu_epi8(rows.bins + i));
    __m512 found[8];
    for (Index k = 0; k < 8; ++k)
      found[k] = _mm512_permutex2var_ps(parts[2 * k], bins, parts[2 * k + 1]);
    for (int left = 4; left > 0; left /= 2) {
      const __mmask16 is_upper = _mm512_test_epi32_mask(bins, _mm512_set1_epi32(32 * left));
      for (Index k = 0; k < left; ++k)
        found[k] = _mm512_mask_blend_ps(is_upper, found[k], found[k + left]);
    }
    _mm512_storeu_ps(costs + i,
                     _mm512_loadu_ps(costs + i) + cost(_mm512_loadu_ps(rows.z + i), found[0]));
  }
#endif
  for (; i < rows.size; ++i) costs[i] += cost(rows.z[i], table[rows.bins[i]]);
}

void add_leaving_costs(const MarginalErrors& errors, MarginalRange rows, float* costs) {
  const float mean = -2 * errors.mean_weight * errors.mean;
  const float square = -2 * errors.square_weight * errors.square;
  const float count = -2 * errors.count_weight;
  add_costs(errors.above, rows, costs,
            [=](auto z, auto above) { return z * (mean + square * z) + count * above; });
}

void add_entering_costs(const MarginalErrors& errors, MarginalRange rows, float z, int bin,
                        float* costs) {
  alignas(64) float by_bin[marginal_bins];
  for (int other = 0; other < marginal_bins; ++other) {
    const auto crossed = static_cast<float>(__builtin_abs(other - bin));
    by_bin[other] = errors.count_weight * (2 * (errors.above[other] - errors.above[bin]) + crossed);
  }
  const float a = errors.mean_weight, mean = 2 * a * errors.mean;
  const float b = errors.square_weight, square = 2 * b * errors.square;
  add_costs(by_bin, rows, costs, [=](auto entering, auto for_counts) {
    const auto shift = entering - z, square_shift = entering * entering - z * z;
    return for_counts + shift * (mean + a * shift) + square_shift * (square + b * square_shift);
  });
}

void move_count(MarginalErrors& errors, int from_bin, int to_bin) {
  for (int bin = 0; bin < marginal_bins; ++bin) {
    const int change = (bin > from_bin ? bin : from_bin) - (bin > to_bin ? bin : to_bin);
    errors.above[bin] += static_cast<float>(change);
  }
}

}  // namespace

RADONFLOW_PROVIDE(MarginalLoops, find_bins, add_leaving_costs, add_entering_costs, move_count)

}  // namespace radonflow::backend
