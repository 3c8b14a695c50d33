#pragma once

#include <sys/mman.h>

#include <cstdint>

#include "radonflow/arrays.hpp"

namespace radonflow::backend {

/// Hints that a new array should lie on huge pages, which makes first touching it much faster.
inline void prefer_huge_pages([[maybe_unused]] double* values, [[maybe_unused]] Index count) {
#ifdef MADV_HUGEPAGE
  constexpr Index page = (1 << 21) / sizeof(double);
  const auto skipped =
      static_cast<Index>(-reinterpret_cast<std::uintptr_t>(values) / sizeof(double) % page);
  const Index pages = (count - skipped) / page;
  if (pages > 0) madvise(values + skipped, pages * page * sizeof(double), MADV_HUGEPAGE);
#endif
}

}  // namespace radonflow::backend
