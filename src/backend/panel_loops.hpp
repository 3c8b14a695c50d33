#pragma once

#include <cstddef>

namespace radonflow::backend {

/// How two points a and b give one number.
enum class Pairing {
  dot,               // Σ a_k b_k
  squared_distance,  // Σ (a_k − b_k)², with no cancellation
  common_volume,     // Π min(a_k, b_k)
};

struct PanelLoops {
  /// A panel holds the first coordinates of this many points, then their second ones, and so on.
  static constexpr std::ptrdiff_t width = 16;

  struct Block {
    const double* rows;
    std::ptrdiff_t n_rows, row_stride;
    const double* panels;
    std::ptrdiff_t n_panels, dim;
    double* result;
    std::ptrdiff_t result_stride;
  };

  void (*pair)(Pairing pairing, const Block& block);
};

}  // namespace radonflow::backend
