// n values that stand for one column: one from each of n cells of equal weight.
//
// Within its cell, the value of rank k lies at the offset U for even k and 1 − U for odd k, as in a
// lattice rule with the tent transform. With U uniform, each value has its cell's law, so no
// function is biased, and the error for a smooth one falls as 1/n². Each tail has its own U. The
// inner values then shift by a fraction of a cell, to make up for the tails' errors in the mean and
// the variance.
#pragma once

#include "quantize/cells.hpp"
#include "radonflow/random.hpp"

namespace radonflow::compression {

/// The values, ascending, that fill the cells which `fixed` leaves empty. All are among the cells'
/// own. `rows` is this column of the rows that the points start from, or empty. The values agree
/// with those in the tails and across gaps, where other columns depend on them most. Of `dim`
/// columns, a few may be expected to have a row so far out that only the rows put a value there.
Vector stratified_values(const Cells& cells, Index n, Vector fixed, Vector rows, Index dim,
                         Random random);

}  // namespace radonflow::compression
