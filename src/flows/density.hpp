#pragma once

#include "radonflow/arrays.hpp"

namespace radonflow {

/// 1/ρ for a kernel density estimate ρ, which vanishes at a lone particle that has lost its weight.
inline Vector inverse_density(const Vector& rho) { return rho.cwiseMax(1e-280).cwiseInverse(); }

}  // namespace radonflow
