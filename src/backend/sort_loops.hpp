#pragma once

#include <cstddef>
#include <cstdint>

namespace radonflow::backend {

struct SortLoops {
  /// `finish` sorts any array of at most this length.
  static constexpr std::ptrdiff_t window = 32;
  /// In a longer one, it sorts every bucket of at most this size, and keeps the rest in place.
  static constexpr std::ptrdiff_t largest_bucket = window / 2 + 1;

  /// buckets[i] = (values[i] − origin) · scale + 1, rounded down and clamped to [0, last].
  void (*assign)(const double* values, std::ptrdiff_t count, double origin, double scale,
                 double last, std::int32_t* buckets);

  /// Sorts an array whose buckets already lie in order.
  void (*finish)(double* values, std::ptrdiff_t count);

  /// Keys that ascend with the values, with i in place of the bits in `mask` of the i-th.
  void (*tag)(const double* values, std::ptrdiff_t count, double origin, std::int64_t mask,
              double* keys);
};

}  // namespace radonflow::backend
