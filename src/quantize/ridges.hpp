// Along a direction in which correlated columns hardly vary, a distance sees nothing, and matching
// the marginals would push points off the ridge. There they keep the starting rows' offsets.
#pragma once

#include "quantize/coordinates.hpp"

namespace radonflow::compression {

struct Ridges {
  /// Straightens the columns of a ridge in `coordinates`, or holds them if they cannot be.
  Ridges(const Draws& draws, const Shortlist& pool, Coordinates& coordinates);

  /// Takes out of a gradient in the draws' columns what would leave a ridge.
  void restrain(MatrixSpan gradient) const;

  std::vector<bool> is_held;  ///< for each column, whether points keep their rows' values
  Vector leeway;   ///< for each column, how far a coordinate may be moved alone. Most are infinite
  Matrix normals;  ///< orthonormal columns
};

}  // namespace radonflow::compression
