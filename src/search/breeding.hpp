// Starts for climbs that take after the `summits` found so far, with or without mass.
#pragma once

#include "search/terrain.hpp"

namespace radonflow {

/// A third of them are scattered as usual, and a third lie as far from the origin as a summit does.
/// The others are a point of a region, with a few coordinates, or half of them, taken from a summit
/// or exchanged with each other.
Matrix bred_starts(const Atlas& atlas, const Matrix& summits, const Terrain& terrain, Index count,
                   Random random);

/// For a local search among very many optima: the chart's centre, with one coordinate moved to the
/// nearest other value that a summit has, on either side.
Matrix neighbours_of(const Chart& chart, const Matrix& summits);

}  // namespace radonflow
