// Tables of draws: their rows as text, and their summary.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "radonflow/arrays.hpp"

namespace radonflow {

struct RowFormat {
  std::string separator = ",";  ///< one character. A space stands for any run of spaces and tabs
  char decimal = '.';
  Index width = 0;             ///< cells in a row
  std::vector<Index> columns;  ///< the cells to read, in the order to give them
  bool finite = true;          ///< whether to refuse NaN and infinity
};

/// The lines of UTF-8 text that are neither blank nor comments. The text must outlive it.
class TextTable {
 public:
  struct Refusal {
    Index line;
    Index column;  ///< of the first cell that is not a number, or the width if there are too many
  };
  struct Reading {
    Index rows;
    std::vector<Refusal> refusals;
  };

  explicit TextTable(std::string_view text);

  /// Where each line starts.
  [[nodiscard]] const std::vector<Index>& offsets() const { return offsets_; }
  [[nodiscard]] std::string_view text_of(Index line) const;

  /// From 1, as an editor counts. It takes a pass over the text.
  [[nodiscard]] Index number_of(Index line) const;

  /// Reads the lines from `first` on into the top rows of `values`, which has a row for each line.
  /// Every number is correctly rounded. It may be quoted, have thousands separators or Fortran's
  /// exponent, or be TRUE or FALSE.
  [[nodiscard]] Reading read(Index first, const RowFormat& format, MatrixSpan values) const;

 private:
  std::string_view text_;
  std::vector<Index> offsets_;
};

/// A line for each row. Each number has the fewest digits that give it back exactly.
std::string format_rows(const MatrixView& values, char separator = ',');

/// A row for each column of `values`: its mean, its standard deviation, and its quantile at each of
/// `levels`. Each point stands at the middle of its share of the probability, and quantiles between
/// points are interpolated. Empty `weights` are equal.
Matrix summary(const MatrixView& values, const VectorView& levels,
               const VectorView& weights = Vector());

}  // namespace radonflow
