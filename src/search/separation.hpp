// Whether a sketched hill is really apart from the first region. A funnel's neck, or the far end of
// a curved ridge, is much denser than a map predicts, and yet the first region's chains go there.
#pragma once

#include "search/atlas.hpp"

namespace radonflow {

/// A hill that is nearly Gaussian is apart, since no neck or ridge is. Any other must lie across a
/// valley, or else hold much mass. If it `matters` it must also trap chains that move as the first
/// region's do: where they can leave, they can enter. Where the budget is too small to tell, it is.
bool is_apart(const Target& target, const Chart& hill, bool matters, const Chart& first,
              const Budget& budget, Random random);

}  // namespace radonflow
