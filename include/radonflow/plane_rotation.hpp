#pragma once

#include <cstddef>

namespace radonflow {

/// A rotation in the plane of two coordinates.
struct PlaneRotation {
  std::ptrdiff_t first, second;
  double cosine, sine;
};

}  // namespace radonflow
