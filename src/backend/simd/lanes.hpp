// A vector of as many doubles as this instruction set's registers hold. It has the usual
// arithmetic, mixes with scalars, and takes `a < b ? x : y` lane by lane.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace radonflow::backend {

using Index = std::ptrdiff_t;

#if defined(__AVX512F__)
constexpr Index lanes = 8;
#elif defined(__AVX2__)
constexpr Index lanes = 4;
#else
constexpr Index lanes = 2;
#endif

using Lanes [[gnu::vector_size(8 * lanes)]] = double;
using IntLanes [[gnu::vector_size(8 * lanes)]] = std::int64_t;

inline Lanes broadcast(double value) { return value - Lanes{}; }

inline Lanes load(const double* source) {
  Lanes values;
  std::memcpy(&values, source, sizeof values);
  return values;
}

inline void store(double* destination, Lanes values) {
  std::memcpy(destination, &values, sizeof values);
}

// Each gives b if either is NaN. GCC would make a comparison and a blend of the plain forms.
#if defined(__AVX512F__)
inline Lanes min(Lanes a, Lanes b) { return _mm512_min_pd(a, b); }
inline Lanes max(Lanes a, Lanes b) { return _mm512_max_pd(a, b); }
#elif defined(__AVX2__)
inline Lanes min(Lanes a, Lanes b) { return _mm256_min_pd(a, b); }
inline Lanes max(Lanes a, Lanes b) { return _mm256_max_pd(a, b); }
#elif defined(__x86_64__)
inline Lanes min(Lanes a, Lanes b) { return _mm_min_pd(a, b); }
inline Lanes max(Lanes a, Lanes b) { return _mm_max_pd(a, b); }
#else
inline Lanes min(Lanes a, Lanes b) { return a < b ? a : b; }
inline Lanes max(Lanes a, Lanes b) { return a > b ? a : b; }
#endif

inline double sum(Lanes values) {
  double parts[lanes];
  store(parts, values);
  for (Index half = lanes / 2; half > 0; half /= 2) {
    for (Index lane = 0; lane < half; ++lane) parts[lane] += parts[lane + half];
  }
  return parts[0];
}

}  // namespace radonflow::backend
