// The inner loops of the sampler's maps and trajectories. Each runs on the calling thread.
#pragma once

#include "backend/dispatch.hpp"
#include "backend/leap_loops.hpp"
#include "backend/map_loops.hpp"

namespace radonflow::backend {

inline const MapLoops& map_loops() { return vectorised<MapLoops>(); }
inline const LeapLoops& leap_loops() { return vectorised<LeapLoops>(); }

}  // namespace radonflow::backend
