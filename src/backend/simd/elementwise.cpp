#include <algorithm>
#include <numbers>

#include "backend/dispatch.hpp"
#include "backend/elementwise_loops.hpp"
#include "backend/simd/elementary.hpp"
#include "backend/simd/partial.hpp"
#include "radonflow/split_mix.hpp"

namespace radonflow::backend {
namespace {

using Bits [[gnu::vector_size(8 * lanes)]] = std::uint64_t;

Lanes exp_anywhere(Lanes x) { return x > 709 ? HUGE_VAL : exp(x); }

Lanes expm1(Lanes x) {
  const Lanes series =
      polynomial(x, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320,
                 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600);
  return x * x < 0.0625 ? x * series : exp_anywhere(x) - 1;
}

// The second term restores what 1 + x rounded away.
Lanes log1p(Lanes x) {
  const Lanes rounded = 1 + x;
  const Lanes finite = log(rounded) + (x - (rounded - 1)) / rounded;
  return x == -1 ? -HUGE_VAL : x < HUGE_VAL ? finite : x;
}

template <Lanes (*function)(Lanes)>
void apply(double* values, Index count) {
  for_each_vector(count, [=](auto get, auto put) { put(values, function(get(values))); });
}

// log σ(m) = min(m, 0) − log(1 + exp(−|m|)). One logarithm serves a long product of those factors.
double log_sigmoids(double* margins, Index count) {
  constexpr Index longest_product = 512 * lanes;
  Lanes total{};
  for (Index first = 0; first < count; first += longest_product) {
    Lanes factors = broadcast(1);
    for_each_vector(std::min(longest_product, count - first), [&](auto get, auto put) {
      const Lanes margin = get(margins + first, HUGE_VAL);
      const Lanes decay = exp(min(margin, -margin));
      total += min(Lanes{}, margin);
      factors *= 1 + decay;
      put(margins + first, (margin < 0 ? 1 : decay) / (1 + decay));
    });
    total -= log(factors);
  }
  return sum(total);
}

void ramp_variates(const double* positions, const double* slopes, Index count, double start,
                   double width, double* variates) {
  for_each_vector(count, [=, per_width = 1 / width](auto get, auto put) {
    const Lanes past = get(positions) - start, ramp = min(max(past, Lanes{}), broadcast(width));
    put(variates, ((past - ramp / 2) * get(slopes) + 1) * (ramp * per_width));
  });
}

/// On the open interval (0, 1), from the top 52 bits.
Lanes uniform(Bits bits) {
  return reinterpret_cast<Lanes>((bits >> 12) | 0x3ff0000000000000) - (1 - 0x1p-53);
}

// Box and Muller (1958). The angle lies within 45° of an axis that two spare bits choose.
void normals(std::uint64_t counter, double* values, Index count) {
  constexpr Index group = ElementwiseLoops::normal_group, half = group / 2;
  constexpr std::uint64_t increment = split_mix::increment;
  Bits counters;
  for (Index lane = 0; lane < lanes; ++lane) counters[lane] = counter + (lane + 1) * increment;
  for (Index first = 0; first < count; first += group) {
    for (Index i = first; i < std::min(count, first + half); i += lanes) {
      const Bits turn = split_mix::mix(counters + (i + half) * increment);
      const Lanes square = -2 * log(uniform(split_mix::mix(counters + i * increment)));
      const Lanes radius = square * inverse_sqrt(square);
      const Lanes angle = (uniform(turn) - 0.5) * (std::numbers::pi / 2);
      const Lanes sine =
          angle * polynomial(-angle * angle, 1.0, 1.0 / 6, 1.0 / 120, 1.0 / 5040, 1.0 / 362880,
                             1.0 / 39916800, 1.0 / 6227020800, 1.0 / 1307674368000);
      const Lanes cosine = (1 - sine * sine) * inverse_sqrt(1 - sine * sine);
      const Lanes length = (turn & 1) == 0 ? radius : -radius;
      const auto put = [=](Index at, Lanes value) {
        if (at < count) store_some(values + at, std::min(lanes, count - at), value);
      };
      put(i, length * ((turn & 2) == 0 ? cosine : sine));
      put(i + half, length * ((turn & 2) == 0 ? sine : cosine));
    }
  }
}

}  // namespace

RADONFLOW_PROVIDE(ElementwiseLoops, apply<exp_anywhere>, apply<expm1>, apply<log1p>, log_sigmoids,
                  ramp_variates, normals)

}  // namespace radonflow::backend
