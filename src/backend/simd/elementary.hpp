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

/// For x ≤ 709. Gives zero below −708, and so never a subnormal number. NaN stays NaN.
inline Lanes exp(Lanes x) {
  // exp x = 2ⁿ exp r with x = n ln 2 + r. Adding `shift` rounds n and leaves it in the low bits.
  constexpr double log2_e = 0x1.71547652b82fep0;
#ifdef __AVX512F__
  constexpr double shift = 0x1.8p48;  // n is a multiple of 1/16, and a table holds 2^(j/16)
  const Lanes shifted = x * log2_e + shift;
  const Lanes n = shifted - shift;
  const Lanes r = x - n * ln2_high - n * ln2_low;
  const Lanes power = _mm512_permutex2var_pd(
      Lanes{1.0, 1.0442737824274138, 1.0905077326652577, 1.1387886347566916, 1.189207115002721,
            1.241857812073484, 1.2968395546510096, 1.3542555469368927},
      _mm512_castpd_si512(shifted),
      Lanes{1.4142135623730951, 1.4768261459394993, 1.5422108254079407, 1.6104903319492543,
            1.681792830507429, 1.7562521603732995, 1.8340080864093424, 1.9152065613971474});
  // Taylor's series, with r⁷ replaced by its best approximation on r² ≤ a.
  constexpr double a = (ln2_high / 32) * (ln2_high / 32);
  const Lanes series = polynomial(r, 1 + a * a * a / 46080, 1.0 / 2, 1.0 / 6 - a * a / 5760,
                                  1.0 / 24, 1.0 / 120 + a / 2880, 1.0 / 720);
  const __mmask8 is_normal = _mm512_cmp_pd_mask(x, broadcast(-708), _CMP_NLT_UQ);
  return _mm512_maskz_scalef_pd(is_normal, (power * r) * series + power, n);
#else
  constexpr double shift = 0x1.8p52 + 1023;
  const Lanes shifted = x * log2_e + shift;
  const Lanes n = shifted - shift;
  const Lanes r = x - n * ln2_high - n * ln2_low;
  const Lanes r2 = r * r;
  const Lanes even =
      polynomial(r2, 1.0 / 2, 1.0 / 24, 1.0 / 720, 1.0 / 40320, 1.0 / 3628800, 1.0 / 479001600);
  const Lanes odd = polynomial(r2, 1.0 / 6, 1.0 / 120, 1.0 / 5040, 1.0 / 362880, 1.0 / 39916800,
                               1.0 / 6227020800);
  const auto power = reinterpret_cast<Lanes>(reinterpret_cast<IntLanes>(shifted) << 52);
  return x < -708 ? Lanes{} : (1 + (r + r2 * (even + r * odd))) * power;
#endif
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
