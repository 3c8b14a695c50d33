// Vectors at the end of an array. They touch no memory past their first `count` lanes.
#pragma once

#include "backend/simd/lanes.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace radonflow::backend {

/// For `count` from 0 to `lanes`. The other lanes hold `filler`.
inline Lanes load_some(const double* source, Index count, double filler = 0) {
  if (__builtin_constant_p(count) && count == lanes) return load(source);
#if defined(__AVX512F__)
  return _mm512_mask_loadu_pd(broadcast(filler), (1U << count) - 1, source);
#elif defined(__AVX2__)
  const IntLanes is_wanted = IntLanes{0, 1, 2, 3} < count;
  return is_wanted ? _mm256_maskload_pd(source, reinterpret_cast<__m256i>(is_wanted)) : filler;
#else
  return Lanes{count > 0 ? source[0] : filler, count > 1 ? source[1] : filler};
#endif
}

inline void store_some(double* destination, Index count, Lanes values) {
#ifdef __AVX512F__
  _mm512_mask_storeu_pd(destination, (1U << count) - 1, values);
#else
  if (count == lanes) return store(destination, values);
  for (Index lane = 0; lane < lanes - 1; ++lane) {
    if (lane < count) destination[lane] = values[lane];
  }
#endif
}

/// Calls body(get, put) for each vector of `count` items. get(array) and put(array, values) reach
/// that vector's place in any array. Lanes past the end are read as zero, or as get's filler.
template <class Body>
[[gnu::always_inline]] inline void for_each_vector(Index count, const Body& body) {
  Index i = 0;
  for (; i + lanes <= count; i += lanes) {
    body([i](const double* from, double /*filler*/ = 0) { return load(from + i); },
         [i](double* to, Lanes values) { store(to + i, values); });
  }
  if (i == count) return;
  body(
      [=](const double* from, double filler = 0) { return load_some(from + i, count - i, filler); },
      [=](double* to, Lanes values) { store_some(to + i, count - i, values); });
}

}  // namespace radonflow::backend
