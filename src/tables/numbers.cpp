#include "tables/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>
#include <utility>

namespace radonflow {
namespace {

constexpr std::string_view digits = "0123456789";

/// With ASCII in place of the minus sign, the apostrophe and the fixed spaces of typography.
void simplify_typography(std::string& text) {
  constexpr std::pair<std::string_view, std::string_view> plain[] = {
      {"\u2212", "-"}, {"\u2019", "'"}, {"\u00a0", " "}, {"\u202f", " "}, {"\u2009", " "}};
  for (const auto& [from, to] : plain) {
    for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at)) {
      text.replace(at, from.size(), to);
    }
  }
}

/// Takes the separators out of 1,234,567.8, if all stand between groups of three digits.
void remove_thousands(std::string& text, char decimal, char other_mark) {
  const auto is_separator = [&](char c) { return c == other_mark || c == '\'' || c == ' '; };
  const auto end_of_digits = [&](size_t from) {
    return std::min(text.find_first_not_of(digits, from), text.size());
  };
  const size_t first = text.starts_with('-') ? 1 : 0;
  size_t end = end_of_digits(first);
  if (end == first || end > first + 3 || text[first] == '0') return;
  while (is_separator(text[end]) && end_of_digits(end + 1) == end + 4) end += 4;
  if (text[end] == decimal) end = end_of_digits(end + 1);
  if (end == text.size()) std::erase_if(text, is_separator);
}

/// `text` has `decimal` for a point, and may have Fortran's d for an exponent.
std::optional<double> whole_number(std::string& text, char decimal) {
  if (decimal != '.' && text.find('.') != std::string::npos) return std::nullopt;
  for (char& c : text) c = c == decimal ? '.' : c == 'd' || c == 'D' ? 'e' : c;
  double value = 0;
  if (text.empty() || scan_number(text, value) != text.size()) return std::nullopt;
  return value;
}

}  // namespace

size_t scan_number(std::string_view text, double& value) {
#ifdef __cpp_lib_to_chars  // libc++ lacks it
  const auto [last, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc::result_out_of_range) return last - text.data();
#endif
  // strtod rounds what is out of range to zero or infinity.
  const std::string token(text.substr(0, text.find_first_not_of("0123456789+-.eEnNaAiIfFtTyY")));
  char* end = nullptr;
  value = std::strtod(token.c_str(), &end);
  return end - token.c_str();
}

size_t scan_number_with_comma(std::string_view text, double& value) {
  std::array<char, 32> swapped;
  if (text.size() < swapped.size()) return 0;
  std::copy_n(text.begin(), swapped.size(), swapped.begin());
  for (char& c : swapped) c = c == ',' ? '.' : c == '.' ? ',' : c;
  return scan_number({swapped.data(), swapped.size()}, value);
}

std::optional<double> parse_number(std::string_view cell, char decimal) {
  thread_local std::string text;
  if (const auto value = whole_number(text.assign(cell), decimal)) return value;

  simplify_typography(text.assign(cell));
  text.erase(text.find_last_not_of(" \t\v\f\x1a") + 1).erase(0, text.find_first_not_of(" \t"));
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  remove_thousands(text, decimal, decimal == '.' ? ',' : '.');
  return whole_number(text, decimal);
}

char* write_number(double value, char* place) {
  if (std::isnan(value)) return std::copy_n("nan", 3, place);  // and never -nan
  const bool is_whole = std::abs(value) < 0x1p53 && value == std::trunc(value);
  char* const limit = place + longest_number;
  // Left to itself, to_chars writes 100000 as 1e+05.
  return is_whole ? std::to_chars(place, limit, value, std::chars_format::fixed).ptr
                  : std::to_chars(place, limit, value).ptr;
}

}  // namespace radonflow
