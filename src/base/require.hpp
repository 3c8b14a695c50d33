#pragma once

#include <cmath>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace radonflow {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

/// Throws std::invalid_argument, with the parts of `message` joined.
template <class... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) [[unlikely]]
    throw std::invalid_argument(text(message...));
}

inline void require_positive(std::string_view name, double value) {
  require(std::isfinite(value) && value > 0, name, " must be positive and finite, not ", value);
}

}  // namespace radonflow
