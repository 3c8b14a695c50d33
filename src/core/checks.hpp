// Argument checks. Each throws std::invalid_argument with a message that names the argument.
#pragma once

#include <string_view>

#include "base/require.hpp"
#include "radonflow/arrays.hpp"

namespace radonflow {

/// At least one row and one column, all finite.
void require_points(std::string_view name, const MatrixView& points);

/// Refuses `work` if it needs more bytes than the machine, or the process's container, has.
void require_memory(double bytes, std::string_view work, std::string_view advice = {});

/// `weights` scaled to sum to 1, or equal weights if it is empty.
Vector normalised_weights(std::string_view name, const VectorView& weights, Index count);

}  // namespace radonflow
