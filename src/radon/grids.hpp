// What the functions of grids and sinograms share: checks, directions and a constant.
#pragma once

#include <string_view>

#include "radonflow/radon.hpp"

namespace radonflow::radon {

/// Checks a shape and spacing, and returns the number of cells.
Index require_lattice(std::string_view name, const Shape& shape, double spacing, Index least_dim);
void require_grid(std::string_view name, const Grid& grid, Index least_dim);
/// Returns its directions at unit length.
Matrix require_sinogram(const Sinogram& sinogram);

/// Enough directions to resolve a grid.
Matrix resolving_directions(const Shape& shape);

/// The log of C_d = |S^(d−1)| / (2 (2π)^(d−1)), which polar coordinates bring into both the
/// inversion formula and Sharafutdinov's isometry.
double log_inversion_constant(double dim);

}  // namespace radonflow::radon
