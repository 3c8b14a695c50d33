// Argument checks. Each throws std::invalid_argument with a message that names the argument.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include "radonflow/arrays.hpp"

namespace radonflow {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

template <class... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) [[unlikely]]
    throw std::invalid_argument(text(message...));
}

/// Finite and above zero.
void require_positive(std::string_view name, double value);

/// At least one row and one column, all finite.
void require_points(std::string_view name, const MatrixView& points);

/// Refuses `work` if it needs more bytes than the machine, or the process's container, has.
void require_memory(double bytes, std::string_view work, std::string_view advice = {});

/// `weights` scaled to sum to 1, or equal weights if it is empty.
Vector normalised_weights(std::string_view name, const VectorView& weights, Index count);

}  // namespace radonflow
