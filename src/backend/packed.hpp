// Rows in the layout of the pair loops.
#pragma once

#include <memory>

#include "backend/pair_loops.hpp"
#include "backend/threads.hpp"

namespace radonflow::backend {

/// A matrix in blocks of rows, each stored one column after another and padded with zeros.
class PackedRows {
 public:
  static constexpr Index block = PairLoops::block;

  PackedRows() = default;

  /// Of entries `entry(row, col)`.
  template <class Entry>
  PackedRows(Index rows, Index cols, const Entry& entry) : PackedRows(rows, cols) {
    for_each_block([&](Index b, Index first, Index size) {
      double* out = data(b);
      if (size < block) std::fill_n(out, block * cols, 0.0);
      for (Index left = 0; left < cols; left += 8) {  // a cache line of each row at a time
        const Index right = std::min(cols, left + 8);
        for (Index i = 0; i < size; ++i) {
          for (Index col = left; col < right; ++col) out[col * block + i] = entry(first + i, col);
        }
      }
    });
  }

  static PackedRows zeros(Index rows, Index cols) {
    PackedRows result(rows, cols);
    result.for_each_block(
        [&](Index b, Index, Index) { std::fill_n(result.data(b), block * cols, 0.0); });
    return result;
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] Index blocks() const { return block_count(rows_, block); }
  [[nodiscard]] Index rows_in(Index b) const { return std::min(block, rows_ - b * block); }

  [[nodiscard]] double* data(Index b) const {
    return reinterpret_cast<double*>(columns_.get() + b * cols_);
  }
  double& operator()(Index row, Index col) const {
    const auto unsigned_row = static_cast<size_t>(row);
    return columns_[unsigned_row / block * cols_ + col].at[unsigned_row % block];
  }

  /// Calls body(block, first row, rows), on all threads.
  template <class Body>
  void for_each_block(const Body& body) const {
    parallel_rows(blocks(), 0.3 * block * (cols_ + 1),
                  [&](Index b) { body(b, b * block, rows_in(b)); });
  }

 private:
  struct alignas(64) Column {
    double at[block];
  };

  PackedRows(Index rows, Index cols)
      : rows_(rows), cols_(cols), columns_(new Column[blocks() * cols]) {}

  Index rows_ = 0, cols_ = 0;
  std::unique_ptr<Column[]> columns_;
};

class PackedPoints {
 public:
  PackedRows points;
  PackedRows scores;  ///< may be empty
};

}  // namespace radonflow::backend
