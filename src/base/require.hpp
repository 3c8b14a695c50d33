#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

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

}  // namespace radonflow
