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

void add_leaving_costs(const MarginalErrors& errors, MarginalRange rows, float* __restrict costs) {
  const float mean = 2 * errors.mean_weight * errors.mean;
  const float square = 2 * errors.square_weight * errors.square;
  const float count = 2 * errors.count_weight;
  for (Index i = 0; i < rows.size; ++i) {
    costs[i] -= rows.z[i] * (mean + square * rows.z[i]) + count * errors.above[rows.bins[i]];
  }
}

void add_entering_costs(const MarginalErrors& errors, MarginalRange rows, float z, int bin,
                        float* __restrict costs) {
  const float* above = errors.above;
  const float above_leaving = above[bin];
  for (Index i = 0; i < rows.size; ++i) {
    const float shift = rows.z[i] - z;
    const float square_shift = shift * (rows.z[i] + z);
    const int entering = rows.bins[i];
    const auto crossed = static_cast<float>(__builtin_abs(entering - bin));
    costs[i] += errors.mean_weight * shift * (2 * errors.mean + shift) +
                errors.square_weight * square_shift * (2 * errors.square + square_shift) +
                errors.count_weight * (2 * (above[entering] - above_leaving) + crossed);
  }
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
