// Which hills are really apart from each other. A funnel's neck, or the far end of
// a curved ridge, is much denser than a map predicts, and yet the first region's chains go there.
#pragma once

#include "search/terrain.hpp"

namespace radonflow {

/// A hill that is nearly Gaussian is apart, since no neck or ridge is. Any other must lie across a
/// valley, or else hold much mass. If it `matters` it must also trap chains that move as the first
/// region's do: where they can leave, they can enter. Where the budget is too small to tell, it is.
bool is_apart(const Target& target, const Chart& hill, bool matters, const Chart& first,
              const Budget& budget, Random random);

/// Whether a hill that is far from Gaussian joins the nearest of the `known` regions, with no
/// valley that would hold chains back. It is then one more stretch of a ridge, and no sign of other
/// modes.
bool is_adjoining(const Target& target, const Chart& hill, const Atlas& known,
                  const Budget& budget);

/// One map can span two modes, and then explains them both, though its chains seldom cross. So if
/// they mix slowly, each climbs to its summit. Returns the hills there, if they are several.
std::vector<Chart> hills_within(const Target& target, const Chart& first, const Terrain& terrain,
                                const Budget& budget, Random random);

}  // namespace radonflow
