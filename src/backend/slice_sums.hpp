// The passes over one slice from which the Radon flows are built. A long slice is shared among
// threads, and none of them allocates once it is warm.
#pragma once

#include <span>

#include "backend/slice_loops.hpp"
#include "radonflow/slices.hpp"

namespace radonflow::backend {

struct Spread {
  double mean, variance, lowest, highest;
};

Spread spread_of(std::span<const double> values);

/// The sums for each slot. They last until this thread's next call.
std::span<const CellSums> sum_cells(SliceGrid cells, Slice slice);

/// Sets each value from the piece of its position's slot.
void evaluate_pieces(SliceGrid cells, const Piece* pieces, Slice slice);

/// output[i] += Σ_k stencil[k] · input[i + k], for i below `count`, a multiple of 32.
void add_correlation(std::span<const double> stencil, const double* input, Index count,
                     double* output);

}  // namespace radonflow::backend
