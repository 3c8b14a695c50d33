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
                 double last, std::uint16_t* buckets);

  /// Sorts an array whose buckets already lie in order.
  void (*finish)(double* values, std::ptrdiff_t count);

  /// Keys that ascend with the values, with i in place of the bits in `mask` of the i-th.
  void (*tag)(const double* values, std::ptrdiff_t count, double origin, std::int64_t mask,
              double* keys);

  /// `sort_rows` takes this many rows, and beats buckets up to that length.
  std::ptrdiff_t rows_at_once, longest_row;

  /// Sorts the first `count` values of each row, and overwrites the rest up to a multiple of 8.
  /// `scratch` is aligned to 64 bytes, and holds 8 · (2 · count + window) values.
  void (*sort_rows)(double* rows, std::ptrdiff_t stride, std::ptrdiff_t count, double* scratch);
};

}  // namespace radonflow::backend
