#pragma once

#include <cmath>

#include "radonflow/tables.hpp"
#include "tables/numbers.hpp"

namespace radonflow {

/// Walks along one row of a text table, from cell to cell.
class RowReader {
 public:
  static constexpr Index none = -1;

  /// `places` gives for each cell its place in the output, or `none`.
  RowReader(std::string_view text, const RowFormat& format, const std::vector<Index>& places)
      : rest_(text), format_(format), places_(places), is_spaced_(format.separator == " ") {}

  /// Returns `none`, or the column at fault as in `TextTable::Refusal`.
  Index read(double* row) {
    for (Index j = 0; j < format_.width; ++j) {
      skip_blanks();
      if (is_spaced_ && at_line_end()) return j;
      if (places_[j] == none) {
        take_cell();
      } else if (!take_number(row[places_[j]])) {
        return j;
      }
      skip_separator();
    }
    while (!at_line_end()) {  // empty cells and a comment may follow
      skip_blanks();
      if (rest_.starts_with('#')) break;
      if (!take_cell().empty()) return format_.width;
      skip_separator();
    }
    return none;
  }

  /// It lies beyond the line's end if a quoted cell has line breaks.
  [[nodiscard]] const char* position() const { return rest_.data(); }

 private:
  static constexpr size_t longest_quotation = 1 << 17;

  [[nodiscard]] bool at_line_end() const {
    return rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r';
  }
  [[nodiscard]] bool at_separator() const {
    if (rest_.empty()) return false;
    if (rest_[0] != format_.separator[0]) return is_spaced_ && rest_[0] == '\t';
    return format_.separator.size() == 1 || rest_.starts_with(format_.separator);
  }
  [[nodiscard]] bool at_cell_end() const { return at_separator() || at_line_end(); }

  void skip_separator() {
    if (at_separator()) rest_.remove_prefix(format_.separator.size());
  }
  void skip_blanks() {
    while ((rest_.starts_with(' ') || rest_.starts_with('\t')) && (is_spaced_ || !at_separator())) {
      rest_.remove_prefix(1);
    }
  }

  bool take_number(double& value) {
    const std::string_view start = rest_;
    if (format_.decimal == '.') {
      rest_.remove_prefix(scan_number(rest_, value));
    } else if (format_.separator[0] != ',') {
      rest_.remove_prefix(scan_number_with_comma(rest_, value));
    }
    if (rest_.size() == start.size() || !at_cell_end()) {
      rest_ = start;
      const auto number = parse_number(take_cell(), format_.decimal);
      if (!number) return false;
      value = *number;
    }
    return !format_.finite || std::isfinite(value);
  }

  /// Without its quotes. A quote that is not closed at the end of a cell is a plain character.
  std::string_view take_cell() {
    const std::string_view start = rest_;
    if (const size_t closing = closing_quote(); closing != std::string_view::npos) {
      rest_.remove_prefix(closing + 1);
      if (!is_spaced_) skip_blanks();
      if (at_cell_end()) return start.substr(1, closing - 1);
      rest_ = start;
    }
    while (!at_cell_end()) rest_.remove_prefix(1);
    return start.substr(0, start.size() - rest_.size());
  }

  [[nodiscard]] size_t closing_quote() const {
    if (!rest_.starts_with('"')) return std::string_view::npos;
    const std::string_view near = rest_.substr(0, longest_quotation);
    size_t at = near.find('"', 1);
    while (at != std::string_view::npos && near.substr(at + 1).starts_with('"')) {
      at = near.find('"', at + 2);
    }
    return at;
  }

  std::string_view rest_;
  const RowFormat& format_;
  const std::vector<Index>& places_;
  bool is_spaced_;
};

}  // namespace radonflow
