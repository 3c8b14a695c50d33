#include "backend/slice_sums.hpp"

#include <vector>

#include "backend/dispatch.hpp"
#include "backend/threads.hpp"

namespace radonflow::backend {
namespace {

constexpr Index least_part = 8192, most_parts = 64;

const SliceLoops& loops() { return vectorised<SliceLoops>(); }

/// Parts start on cache lines, and come in even numbers.
Index part_size(Index count, Index least) {
  const Index pairs = std::min(count / (2 * least), most_parts / 2);
  return pairs == 0 ? count : block_count(count, 16 * pairs) * 8;
}

void add(CellSums& total, const CellSums& more) {
  for (int k = 0; k < 5; ++k) total.powers[k] += more.powers[k];
  for (int k = 0; k < 3; ++k) total.weighted[k] += more.weighted[k];
}

}  // namespace

Spread spread_of(std::span<const double> values) {
  const Index n = std::ssize(values), part = part_size(n, least_part);
  const double shift = values[0];  // keeps the variance accurate far from the origin
  SpreadSums parts[most_parts];
  parallel_blocks(n, part, [&](Index first, Index size) {
    parts[first / part] = loops().spread(&values[first], size, shift);
  });
  SpreadSums all{0, 0, shift, shift};
  for (const SpreadSums& more : std::span(parts, block_count(n, part))) {
    all = {all.offsets + more.offsets, all.squares + more.squares,
           std::min(all.lowest, more.lowest), std::max(all.highest, more.highest)};
  }
  const double offset = all.offsets / n, variance = all.squares / n - offset * offset;
  return {shift + offset, variance < 0 ? 0 : variance, all.lowest, all.highest};
}

std::span<const CellSums> sum_cells(SliceGrid cells, Slice slice) {
  const Index n = std::ssize(slice.positions), slots = cells.count + 2;
  const int copies = slots <= 40 && n >= 16 * slots ? 8 : 1;
  const Index part = part_size(n, std::max(least_part, 64 * slots)), parts = block_count(n, part);
  thread_local std::vector<CellSums> storage;
  storage.resize(std::max<size_t>(storage.size(), parts * slots * copies));
  CellSums* tables = storage.data();
  parallel_blocks(n, part, [&](Index first, Index size) {
    CellSums* own = tables + first / part * slots * copies;
    loops().sum_cells(cells, &slice.positions[first], &slice.values[first], size, own, copies);
  });
  for (Index k = 1; k < parts; ++k) {
    for (Index slot = 0; slot < slots; ++slot) add(tables[slot], tables[k * slots * copies + slot]);
  }
  return {tables, static_cast<size_t>(slots)};
}

void evaluate_pieces(SliceGrid cells, const Piece* pieces, Slice slice) {
  const Index n = std::ssize(slice.positions);
  parallel_blocks(n, part_size(n, least_part), [&](Index first, Index size) {
    loops().evaluate(cells, pieces, &slice.positions[first], size, &slice.values[first]);
  });
}

void add_correlation(std::span<const double> stencil, const double* input, Index count,
                     double* output) {
  loops().add_correlation(stencil.data(), std::ssize(stencil), input, count, output);
}

}  // namespace radonflow::backend
