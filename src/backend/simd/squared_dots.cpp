#include "backend/squared_dots.hpp"

#include "backend/dispatch.hpp"
#include "backend/simd/lanes.hpp"

namespace radonflow::backend {
namespace {

using Floats [[gnu::vector_size(8 * lanes)]] = float;
constexpr Index parts = points_in_a_block / (2 * lanes);

void squared_dots(const float* blocks, Index count, Index dim, const float* point, float* squares) {
  for (Index block = 0; block < count; ++block) {
    Floats dots[parts] = {};
    for (Index j = 0; j < dim; ++j) {
#pragma GCC unroll 16
      for (Floats& dot : dots) {
        Floats coordinates;
        std::memcpy(&coordinates, blocks, sizeof coordinates);
        dot += point[j] * coordinates;
        blocks += 2 * lanes;
      }
    }
    for (Floats& dot : dots) dot *= dot;
    std::memcpy(squares + block * points_in_a_block, dots, sizeof dots);
  }
}

}  // namespace

RADONFLOW_PROVIDE(SquaredDotLoops, squared_dots)

}  // namespace radonflow::backend
