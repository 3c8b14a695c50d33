#include <algorithm>
#include <cstdint>

#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "radonflow/tables.hpp"
#include "tables/numbers.hpp"
#include "tables/row_reader.hpp"

namespace radonflow {
namespace {

constexpr Index bytes_per_block = 1 << 15;
constexpr double nanoseconds_to_read = 15, nanoseconds_to_write = 40;  // a number

/// A spreadsheet's #N/A, #DIV/0! or #NAME? is a bad cell, and not a comment.
bool is_comment(std::string_view text) {
  const size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0", 1);
  const bool is_error = end > 1 && end < text.size() && (text[end] == '!' || text[end] == '?');
  return !is_error && !text.starts_with("#N/A");
}

/// Whether the line that `text` starts with holds more than empty cells or a comment.
bool has_content(std::string_view text) {
  bool is_first_cell = true;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\n' || c == '\r') return false;
    if (c == '#') return !is_first_cell || !is_comment(text.substr(at));
    if (c == ' ' || c == '\t' || c == '\v' || c == '\f' || c == '\x1a') continue;
    is_first_cell = false;
    if (text.substr(at, 2) == "\"\"") {
      ++at;
    } else if (c != ',' && c != ';' && c != '|') {
      return true;
    }
  }
  return false;
}

/// Calls visit(offset) for the start of each line that follows a line break in a part of the text.
template <class Visit>
void for_each_break(std::string_view text, Index first, Index size, const Visit& visit) {
  const std::string_view part = text.substr(first, size);
  for (size_t lf = part.find('\n'), cr = part.find('\r'); lf != cr;) {
    const size_t end = std::min(lf, cr);
    (end == lf ? lf : cr) = part.find(part[end], end + 1);
    const Index next = first + static_cast<Index>(end) + 1;
    if (part[end] == '\n' || !text.substr(next).starts_with('\n')) visit(next);
  }
}

/// A row that was refused, or that goes on over more lines.
struct IrregularRow {
  Index row, column, end;
};

}  // namespace

TextTable::TextTable(std::string_view text) : text_(text) {
  const Index bytes = std::ssize(text);
  std::vector<std::vector<std::uint16_t>> blocks(backend::block_count(bytes, bytes_per_block));
  backend::parallel_blocks(bytes, bytes_per_block, 0.05, [&](Index first, Index size) {
    std::vector<std::uint16_t> starts;
    for_each_break(text, first, size, [&](Index next) {
      if (has_content(text.substr(next))) starts.push_back(next - first);
    });
    blocks[first / bytes_per_block] = std::move(starts);
  });
  size_t count = 1;
  for (const auto& block : blocks) count += block.size();
  offsets_.reserve(count);
  if (has_content(text)) offsets_.push_back(0);
  for (Index k = 0; k < std::ssize(blocks); ++k) {
    for (const Index start : blocks[k]) offsets_.push_back(k * bytes_per_block + start);
  }
}

Index TextTable::number_of(Index line) const {
  Index number = 1;
  for_each_break(text_, 0, offsets_.at(line), [&](Index) { ++number; });
  return number;
}

std::string_view TextTable::text_of(Index line) const {
  std::string_view text = text_.substr(offsets_.at(line));
  if (line + 1 < std::ssize(offsets_)) text = text.substr(0, offsets_[line + 1] - offsets_[line]);
  text = text.substr(0, text.find('\n'));
  return text.substr(0, text.find('\r'));
}

TextTable::Reading TextTable::read(Index first, const RowFormat& format, MatrixSpan values) const {
  const Index count = std::ssize(offsets_) - first;
  require(first >= 0 && values.rows() == count && values.cols() == std::ssize(format.columns),
          "values must have a row for each line, and a column for each of the columns");
  require(!format.separator.empty() && format.width > 0, "a row needs a separator and a width");
  std::vector<Index> places(format.width, RowReader::none);
  for (Index k = 0; k < values.cols(); ++k) {
    const Index j = format.columns[k];
    require(j >= 0 && j < format.width && places[j] == RowReader::none,
            "columns must differ, and lie within the width");
    places[j] = k;
  }
  const auto offset_of = [&](Index row) {
    return row < count ? offsets_[first + row] : std::ssize(text_) + 1;
  };

  const Index block = 1 + 1024 / format.width;
  std::vector<std::vector<IrregularRow>> irregular(backend::block_count(count, block));
  const auto read_block = [&](Index start, Index size) {
    for (Index row = start; row < start + size; ++row) {
      RowReader reader(text_.substr(offset_of(row)), format, places);
      const Index column = reader.read(values.row(row).data());
      const Index end = reader.position() - text_.data();
      if (column != RowReader::none || end > offset_of(row + 1)) {
        irregular[start / block].push_back({row, column, end});
      }
    }
  };
  backend::parallel_blocks(count, block, nanoseconds_to_read * format.width, read_block);

  Reading reading{0, {}};
  Index next = 0;
  const auto keep_until = [&](Index end) {
    for (; next < end; ++next, ++reading.rows) {
      if (reading.rows != next) values.row(reading.rows) = values.row(next);
    }
  };
  for (const auto& rows : irregular) {
    for (const auto& [row, column, end] : rows) {
      if (row < next) continue;  // it is a part of an earlier row's cell
      keep_until(column == RowReader::none ? row + 1 : row);
      if (column != RowReader::none) reading.refusals.push_back({first + row, column});
      for (next = row + 1; offset_of(next) < end;) ++next;
    }
  }
  keep_until(count);
  return reading;
}

std::string format_rows(const MatrixView& values, char separator) {
  require(values.cols() > 0, "a table must have a column");
  const Index block = 1 + 512 / values.cols(), row_bytes = values.cols() * (longest_number + 1);
  std::string text(values.rows() * row_bytes, '\0');
  std::vector<std::string_view> parts(backend::block_count(values.rows(), block));
  const auto write_block = [&](Index first, Index size) {
    char* const start = text.data() + first * row_bytes;
    char* place = start;
    for (Index i = first; i < first + size; ++i) {
      for (const double value : values.row(i)) {
        place = write_number(value, place);
        *place++ = separator;
      }
      place[-1] = '\n';
    }
    parts[first / block] = {start, place};
  };
  backend::parallel_blocks(values.rows(), block, nanoseconds_to_write * values.cols(), write_block);
  size_t size = 0;
  for (const std::string_view part : parts) {
    std::char_traits<char>::move(text.data() + size, part.data(), part.size());
    size += part.size();
  }
  text.resize(size);
  return text;
}

}  // namespace radonflow
