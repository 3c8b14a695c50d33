// Rows in the layout of the pair loops.
#pragma once

#include "backend/buffer.hpp"
#include "backend/pair_loops.hpp"
#include "backend/rows.hpp"
#include "backend/threads.hpp"

namespace radonflow::backend {

/// A matrix in blocks of rows, each stored one column after another and padded with zeros.
class PackedRows {
 public:
  static constexpr Index block = PairLoops::block;

  PackedRows() = default;
  PackedRows(PackedRows&&) = default;
  PackedRows& operator=(PackedRows&&) = default;

  /// Uninitialised.
  PackedRows(Index rows, Index cols)
      : rows_(rows), cols_(cols), start_(room_in(storage_, blocks() * cols * block)) {}

  explicit PackedRows(const MatrixView& rows) : PackedRows(rows.rows(), rows.cols()) {
    for_each_block(
        [&](Index b, Index first, Index size) { fill(b, rows.middleRows(first, size)); });
  }

  /// Of the rows that `row(i)` gives, as Eigen expressions.
  template <class Row>
  PackedRows(Index rows, Index cols, const Row& row) : PackedRows(rows, cols) {
    for_each_block([&](Index b, Index first, Index size) {
      thread_local Scratch scratch;
      auto unpacked = scratch.matrix(size, cols);
      for (Index i = 0; i < size; ++i) unpacked.row(i) = row(first + i);
      fill(b, unpacked);
    });
  }

  static PackedRows zeros(Index rows, Index cols) {
    PackedRows result(rows, cols);
    result.for_each_block([&](Index b, Index, Index) { result.columns(b).setZero(); });
    return result;
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] Index blocks() const { return block_count(rows_, block); }
  [[nodiscard]] Index rows_in(Index b) const { return std::min(block, rows_ - b * block); }

  [[nodiscard]] double* data(Index b) const { return start_ + b * cols_ * block; }

  /// Block b, with one of its columns in each row.
  using Columns = Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, block, Eigen::RowMajor>>;
  [[nodiscard]] Columns columns(Index b) const { return {data(b), cols_, block}; }

  double& operator()(Index row, Index col) const {
    return data(row / block)[col * block + row % block];
  }

  /// Calls body(block, first row, rows), on all threads.
  template <class Body>
  void for_each_block(const Body& body) const {
    parallel_for(blocks(), [&](Index b) { body(b, b * block, rows_in(b)); });
  }

 private:
  void fill(Index b, const MatrixView& rows) const {
    if (rows.rows() < block) columns(b).setZero();
    transpose(rows, columns(b).leftCols(rows.rows()));
  }

  Index rows_ = 0, cols_ = 0;
  Vector storage_;
  double* start_ = nullptr;
};

class PackedPoints {
 public:
  PackedRows points;
  PackedRows scores;  ///< may be empty
};

/// Block a of x against block b of y.
inline PairLoops::Blocks blocks_of(const PackedRows& x, Index a, const PackedRows& y, Index b) {
  return {x.data(a), y.data(b), x.cols(), y.rows_in(b)};
}

}  // namespace radonflow::backend
