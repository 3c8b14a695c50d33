// Gives one coordinate the skew and the two tails that its scores call for, by a sinh–arcsinh map
// (Jones and Pewsey, 2009) with a power for each side. See `backend::TailShape`.
#pragma once

#include <optional>

#include "backend/inner_loops.hpp"
#include "radonflow/arrays.hpp"

namespace radonflow {

/// Fits the law that the mean scores give. Minimising the mean of (score in z + z)² would shrink
/// any tail where the scores are noisy, as they are in a funnel's neck. There is no shape if it
/// would gain too little.
std::optional<backend::TailShape> fit_tails(const VectorView& values, const VectorView& scores,
                                            double least_gain);

}  // namespace radonflow
