// The exact median of n²/2 distances in one pass and O(n) memory, after Munro and Paterson (1980).
// Pairs come in random order, and only those near the median so far are kept. In the rare case that
// the median drifts out of that window, the pass is repeated with a wider one.
#include "backend/median.hpp"

#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "backend/dispatch.hpp"
#include "backend/packed.hpp"
#include "radonflow/random.hpp"

namespace radonflow::backend {
namespace {

constexpr Index block = PairLoops::block;

/// What is known of a stream of numbers: those strictly between `low` and `high`, and counts of the
/// rest. Ties with either end are counted, so that they take no memory.
struct Window {
  double low, high;
  Index below = 0, at_low = 0, at_high = 0;
  std::vector<double> inside{};

  void add(double value) {
    if (value == low) {
      ++at_low;
    } else if (value == high) {
      ++at_high;
    } else {
      inside.push_back(value);
    }
  }

  void merge(const Window& other) {
    below += other.below;
    at_low += other.at_low;
    at_high += other.at_high;
    inside.insert(inside.end(), other.inside.begin(), other.inside.end());
  }

  /// Moves the ends inwards, keeping the numbers of ranks `first` to `last`. A histogram finds ends
  /// that are close enough several times faster than selection does.
  void narrow(Index first, Index last) {
    constexpr Index bins = 256;
    const double scale = (bins - 1) / (high - low);
    if (!(scale > 0 && std::isfinite(scale))) return;
    std::array<Index, bins> counts{};
    for (const double value : inside) ++counts[static_cast<Index>((value - low) * scale)];
    Window next{low, high, below, at_low, at_high};
    Index passed = below + at_low;
    for (Index bin = 0; bin < bins; ++bin) {
      // An end lies half a bin further out than it need, which covers the rounding of the bins.
      const double edge = low + (static_cast<double>(bin) + 0.5) / scale;
      if (passed > last && edge < next.high) next.high = edge;
      passed += counts[bin];
      if (passed <= first && edge < next.high) next.low = edge;
    }
    if (next.low > low) next.below += std::exchange(next.at_low, 0);
    if (next.high < high) next.at_high = 0;
    size_t kept = 0;
    for (const double value : inside) {
      next.below += value < next.low;
      next.at_low += value == next.low;
      next.at_high += value == next.high;
      inside[kept] = value;
      kept += (value > next.low) & (value < next.high);
    }
    inside.resize(kept);
    next.inside = std::move(inside);
    *this = std::move(next);
  }

  std::optional<double> at_rank(Index rank) {
    const Index index = rank - below - at_low;
    if (rank < below || index >= std::ssize(inside) + at_high) return {};
    if (index < 0) return low;
    if (index >= std::ssize(inside)) return high;
    std::nth_element(inside.begin(), inside.begin() + index, inside.end());
    return inside[index];
  }
};

/// A first window, from a few pairs.
Window first_window(const PackedRows& points, double deviations) {
  const Index n = points.rows();
  const Index count = std::min<Index>(n / block * block / 2, 1024);
  const auto margin = static_cast<Index>(deviations * std::sqrt(count) / 2) + 1;
  if (margin >= count / 2) return {0, INFINITY};
  std::vector<double> sample(count);
  parallel_blocks(count, block / 2, [&](Index first, Index size) {
    const auto columns = points.columns(2 * first / block);
    Eigen::Array<double, 1, block / 2> squares = Eigen::Array<double, 1, block / 2>::Zero();
    for (Index k = 0; k < points.cols(); ++k) {
      squares +=
          (columns.row(k).head<block / 2>() - columns.row(k).tail<block / 2>()).array().square();
    }
    std::copy_n(squares.data(), size, &sample[first]);
  });
  const auto low = sample.begin() + count / 2 - margin, high = sample.begin() + count / 2 + margin;
  std::nth_element(sample.begin(), low, sample.end());
  std::nth_element(low + 1, high, sample.end());
  return {*low * (1 - 1e-12), *high * (1 + 1e-12)};  // tiles round in another way
}

/// Adds the distinct pairs of blocks a ≥ b to `window`, and returns how many there are.
Index add_tile(const PackedRows& points, Index a, Index b, Window& window) {
  PairLoops::Tile r2, kept;
  const Index rows = points.rows_in(a), count = points.rows_in(b);
  vectorised<PairLoops>().distances(blocks_of(points, a, points, b), r2);
  if (a == b || rows < block) {
    for (Index j = 0; j < count; ++j) {
      if (a == b) std::fill_n(r2.at + j * block, j + 1, NAN);
      std::fill(r2.at + j * block + rows, r2.at + (j + 1) * block, NAN);
    }
  }
  const PairLoops::Counts counts =
      vectorised<PairLoops>().filter(r2, count, window.low, window.high, kept.at);
  window.below += counts.below;
  for (Index k = 0; k < counts.kept; ++k) window.add(kept.at[k]);
  return a == b ? rows * (rows - 1) / 2 : rows * count;
}

// Each stage takes the blocks that lie a range of gaps apart, around a circle. So it meets every
// point equally often, and its pairs stand for all pairs at least as well as independent ones do.
Window scan(const PackedRows& points, double deviations) {
  const Index blocks = points.blocks(), gaps = blocks / 2 + 1;
  const double all_pairs = 0.5 * points.rows() * (points.rows() - 1.0);
  const double tile_nanoseconds = 16.0 * (8 + points.cols());
  const Index longest_stage = 1 + static_cast<Index>(2e7 / tile_nanoseconds / blocks * 64);
  Window window = first_window(points, deviations);
  Index seen = 0;
  for (Index first = 0; first < gaps;) {
    const Index last = std::min({gaps, 4 * first + 1, first + longest_stage});
    const Index tasks = std::min<Index>(blocks, 64);
    std::vector<std::pair<Window, Index>> parts(tasks, {{window.low, window.high}, 0});
    parallel_for(tasks, [&](Index task) {
      auto part = parts[task];  // a copy, so that threads share no cache line
      for (Index a = task * blocks / tasks; a < (task + 1) * blocks / tasks; ++a) {
        for (Index gap = first; gap < last && !(2 * gap == blocks && a >= gap); ++gap) {
          const Index b = (a + gap) % blocks;
          part.second += add_tile(points, std::max(a, b), std::min(a, b), part.first);
        }
      }
      parts[task] = std::move(part);
    });
    for (const auto& [part, pairs] : parts) {
      window.merge(part);
      seen += pairs;
    }
    const double spread = std::sqrt(seen * std::max(0.0, 1 - seen / all_pairs)) / 2;
    const auto margin = static_cast<Index>(std::min(deviations * spread, all_pairs)) + 1;
    window.narrow(seen / 2 - margin, seen / 2 + margin);
    first = last;
  }
  return window;
}

}  // namespace

std::pair<double, double> middle_squared_distances(const MatrixView& points) {
  const Index n = points.rows(), pairs = n * (n - 1) / 2;
  for (Seed attempt = 0; attempt < 64; ++attempt) {
    const IndexVector order = Random(attempt).permutation(n);
    const PackedRows shuffled(n, points.cols(), [&](Index i) { return points.row(order[i]); });
    Window window = scan(shuffled, 3.5 * std::pow(1.5, attempt));
    const auto lower = window.at_rank((pairs - 1) / 2), upper = window.at_rank(pairs / 2);
    if (lower && upper) return {*lower, *upper};
  }
  return {NAN, NAN};  // the last window held every number, so most distances are NaN
}

}  // namespace radonflow::backend
