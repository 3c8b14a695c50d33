#include "backend/elementwise.hpp"

#include "backend/dispatch.hpp"
#include "backend/elementwise_loops.hpp"
#include "backend/threads.hpp"
#include "radonflow/split_mix.hpp"

namespace radonflow::backend {

void apply_exp(VectorSpan x) { vectorised<ElementwiseLoops>().exp(x.data(), x.size()); }
void apply_expm1(VectorSpan x) { vectorised<ElementwiseLoops>().expm1(x.data(), x.size()); }
void apply_log1p(VectorSpan x) { vectorised<ElementwiseLoops>().log1p(x.data(), x.size()); }
double sum_log_sigmoids(VectorSpan margins) {
  return vectorised<ElementwiseLoops>().log_sigmoids(margins.data(), margins.size());
}

void ramp_variates(const double* positions, const double* slopes, Index count, double start,
                   double width, double* variates) {
  vectorised<ElementwiseLoops>().ramp_variates(positions, slopes, count, start, width, variates);
}

std::uint64_t fill_normal(std::uint64_t counter, double* values, Index count) {
  constexpr Index group = ElementwiseLoops::normal_group;
  const auto after = [=](std::uint64_t steps) { return counter + steps * split_mix::increment; };
  parallel_blocks(count, 256 * group, [&](Index first, Index size) {
    vectorised<ElementwiseLoops>().normals(after(first), values + first, size);
  });
  return after(block_count(count, group) * group);
}

}  // namespace radonflow::backend
