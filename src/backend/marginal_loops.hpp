// Inner loops of the marginal mismatch in balancing/marginals.hpp, which has the formulas.
#pragma once

#include <cstddef>
#include <cstdint>

namespace radonflow::backend {

constexpr int marginal_bins = 256;

/// One column's errors, and the weights of their squares.
struct MarginalErrors {
  float mean = 0, square = 0;       ///< Σ z and Σ (z² − 1) over the chosen rows
  float above[marginal_bins] = {};  ///< entry β sums the errors in the counts up to b, for b ≥ β
  float mean_weight = 0, square_weight = 0, count_weight = 0;
};

/// Consecutive candidates' standardised values and bins in one column.
struct MarginalRange {
  const float* z;
  const std::uint8_t* bins;
  std::ptrdiff_t size;
};

struct MarginalLoops {
  /// bins[i] = how many of the 255 ascending `edges` lie below values[i].
  void (*find_bins)(const double* edges, const double* values, std::ptrdiff_t size,
                    std::uint8_t* bins);

  /// Adds to each cost the part of the change, when that row leaves, that is linear in the errors.
  void (*add_leaving_costs)(const MarginalErrors& errors, MarginalRange rows, float* costs);

  /// Adds to each cost the change when that row replaces one of value `z` in `bin`.
  void (*add_entering_costs)(const MarginalErrors& errors, MarginalRange rows, float z, int bin,
                             float* costs);

  void (*move_count)(MarginalErrors& errors, int from_bin, int to_bin);
};

}  // namespace radonflow::backend
