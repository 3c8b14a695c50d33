// What a run tells its user beside the points: their errors, and who is to blame for a failure.
#pragma once

#include "sampler/pool.hpp"
#include "search/atlas.hpp"

namespace radonflow {

/// Sets the state's `accuracy` and `shared_error`, for its points against the pool's draws.
void state_accuracy(State& state, const Harvest& harvest, const Target& target);

/// The pool's finding, with the coordinates that are most to blame.
Finding blamed(const Pool& pool);

/// A sentence on the coordinates that part the regions, or nothing if there is only one.
std::string what_parts(const Atlas& atlas);

/// Names the coordinates of `point`, where the target is NaN, that are to blame. They are those
/// that mend it by taking their value at `sound`.
std::string where_undefined(const Target& target, const Vector& point, const Vector& sound);

}  // namespace radonflow
