// Elementary functions, lane by lane. Each is within 4 units in the last place.
#pragma once

#include <cmath>

#include "backend/simd/lanes.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace radonflow::backend {

// ln 2 in two parts. The first has so few bits that its small multiples are exact.
constexpr double ln2_high = 0x1.62e42fee00000p-1;
constexpr double ln2_low = 0x1.a39ef35793c76p-33;

inline double smallest(Lanes values) {
  double least = values[0];
  for (Index lane = 1; lane < lanes; ++lane) least = values[lane] < least ? values[lane] : least;
  return least;
}

/// c₀ + c₁x + c₂x² + …
template <class... Rest>
Lanes polynomial(Lanes x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return broadcast(first);
  } else {
    return polynomial(x, rest...) * x + first;
  }
}

constexpr double log2_e = 0x1.71547652b82fep0;

// Adding this rounds a number to a multiple of 1/16, or to a whole one, in the low bits of the sum.
constexpr double rounding_shift = lanes == 8 ? 0x1.8p48 : 0x1.8p52 + 1023;

/// 2ⁿ exp(unit · r), for `shifted` = n + rounding_shift and what that rounding left over, r. Gives
/// zero below n = −1021, and so never a subnormal number. NaN stays NaN.
[[gnu::always_inline]] inline Lanes exp_of_parts(Lanes shifted, Lanes r, double unit) {
  const Lanes n = shifted - rounding_shift;
#ifdef __AVX512F__
  const Lanes power = _mm512_permutex2var_pd(  // 2^(j/16)
      Lanes{1.0, 1.0442737824274138, 1.0905077326652577, 1.1387886347566916, 1.189207115002721,
            1.241857812073484, 1.2968395546510096, 1.3542555469368927},
      _mm512_castpd_si512(shifted),
      Lanes{1.4142135623730951, 1.4768261459394993, 1.5422108254079407, 1.6104903319492543,
            1.681792830507429, 1.7562521603732995, 1.8340080864093424, 1.9152065613971474});
  // Taylor's series, with its seventh power replaced by the best lower ones on squares up to a.
  constexpr double a = (ln2_high / 32) * (ln2_high / 32);
  const double u2 = unit * unit, u4 = u2 * u2;
  const Lanes series =
      polynomial(r, unit * (1 + a * a * a / 46080), u2 / 2, unit * u2 * (1.0 / 6 - a * a / 5760),
                 u4 / 24, unit * u4 * (1.0 / 120 + a / 2880), u2 * u4 / 720);
  const __mmask8 is_normal = _mm512_cmp_pd_mask(n, broadcast(-1021), _CMP_NLT_UQ);
  return _mm512_maskz_scalef_pd(is_normal, (power * r) * series + power, n);
#else
  r *= unit;
  const Lanes r2 = r * r;
  const Lanes even =
      polynomial(r2, 1.0 / 2, 1.0 / 24, 1.0 / 720, 1.0 / 40320, 1.0 / 3628800, 1.0 / 479001600);
  const Lanes odd = polynomial(r2, 1.0 / 6, 1.0 / 120, 1.0 / 5040, 1.0 / 362880, 1.0 / 39916800,
                               1.0 / 6227020800);
  const auto power = reinterpret_cast<Lanes>(reinterpret_cast<IntLanes>(shifted) << 52);
  return n < -1021 ? Lanes{} : (1 + (r + r2 * (even + r * odd))) * power;
#endif
}

/// For x ≤ 709. Gives zero below −708.
inline Lanes exp(Lanes x) {
  const Lanes shifted = x * log2_e + rounding_shift;
  const Lanes n = shifted - rounding_shift;
  return exp_of_parts(shifted, x - n * ln2_high - n * ln2_low, 1);
}

/// exp(rate · x), a fifth faster. It is exact for a rate within a unit in the last place.
inline Lanes exp_of_product(double rate, Lanes x) {
  const double factor = rate * log2_e;
  const Lanes shifted = x * factor + rounding_shift;
  return exp_of_parts(shifted, x * factor - (shifted - rounding_shift), ln2_high + ln2_low);
}

/// For positive, finite and normal x.
inline Lanes log(Lanes x) {
  // x = 2ⁿ m with m in [√½, √2), and log m = 2 artanh t with t = (m − 1)/(m + 1).
  constexpr std::int64_t root_half = 0x3fe6a09e667f3bcd;
  const auto bits = reinterpret_cast<IntLanes>(x);
  const IntLanes exponent = (bits - root_half) >> 52;
  const auto m = reinterpret_cast<Lanes>(bits - exponent * (std::int64_t{1} << 52));
  const Lanes n = reinterpret_cast<Lanes>(exponent + 0x4338000000000000) - 0x1.8p52;
  const Lanes t = (m - 1) / (m + 1);
  const Lanes series = polynomial(t * t, 2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11,
                                  2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19);
  return n * ln2_high + (t * series + n * ln2_low);
}

/// 1/√x for finite x > 0, and zero for x = 0, so that x times it is always √x.
inline Lanes inverse_sqrt(Lanes x) {
#ifdef __AVX512F__
  const Lanes guess = _mm512_maskz_rsqrt14_pd(_mm512_cmp_pd_mask(x, Lanes{}, _CMP_NEQ_UQ), x);
  const Lanes error = 1 - (x * guess) * guess;
  return (guess * error) * polynomial(error, 1.0 / 2, 3.0 / 8, 5.0 / 16) + guess;
#else
  Lanes root;
  for (Index lane = 0; lane < lanes; ++lane) root[lane] = std::sqrt(x[lane]);
  return x == 0 ? Lanes{} : 1 / root;
#endif
}

}  // namespace radonflow::backend
