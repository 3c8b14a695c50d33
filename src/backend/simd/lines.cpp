#include "backend/dispatch.hpp"
#include "backend/line_loops.hpp"
#include "backend/simd/lanes.hpp"

namespace radonflow::backend {
namespace {

void add_shifted(double* __restrict sums, const double* __restrict values, Index count,
                 double fraction) {
  for (Index i = 0; i < count; ++i)
    sums[i] += (1 - fraction) * values[i] + fraction * values[i + 1];
}

}  // namespace

RADONFLOW_PROVIDE(LineLoops, add_shifted)

}  // namespace radonflow::backend
