// Numbers as programs, people and spreadsheets spell them.
#pragma once

#include <optional>
#include <string_view>

namespace radonflow {

/// Reads a number in C's spelling from the start of `text`. Returns its length, or 0 for none.
size_t scan_number(std::string_view text, double& value);

/// The same with a decimal comma. It may stop short, in a long number or near the text's end.
size_t scan_number_with_comma(std::string_view text, double& value);

/// The number that fills `cell`, in any spelling with this decimal mark.
std::optional<double> parse_number(std::string_view cell, char decimal);

constexpr int longest_number = 24;  // as in -2.2250738585072014e-308

/// Writes at most `longest_number` characters, and returns their end.
char* write_number(double value, char* place);

}  // namespace radonflow
