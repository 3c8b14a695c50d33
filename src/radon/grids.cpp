#include "radon/grids.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "core/checks.hpp"
#include "transport/directions.hpp"

namespace radonflow::radon {

Index require_lattice(std::string_view name, const Shape& shape, double spacing, Index least_dim) {
  require(std::ssize(shape) >= least_dim && shape.size() <= 3, name, " must have ",
          least_dim == 1 ? "1, " : "", "2 or 3 dimensions, not ", shape.size());
  require_positive("spacing", spacing);
  double cells = 1;
  for (const Index side : shape) {
    require(side > 0, name, " has a side of length ", side);
    cells *= static_cast<double>(side);
  }
  require_memory(24 * cells, name);
  return static_cast<Index>(cells);
}

void require_grid(std::string_view name, const Grid& grid, Index least_dim) {
  const Index cells = require_lattice(name, grid.shape, grid.spacing, least_dim);
  require(grid.values.size() == cells, name, " has ", grid.values.size(), " values for ", cells,
          " cells");
  const Index rows = grid.shape[0];
  require_points(name, Eigen::Map<const Matrix>(grid.values.data(), rows, cells / rows));
}

Matrix require_sinogram(const Sinogram& sinogram) {
  require_points("sinogram", sinogram.values);
  require_positive("spacing", sinogram.spacing);
  require(sinogram.directions.rows() == sinogram.values.rows(), "sinogram has ",
          sinogram.values.rows(), " rows, but ", sinogram.directions.rows(), " directions");
  return transport::unit_directions(sinogram.directions, sinogram.directions.cols());
}

Matrix even_directions(Index dim, Index count) {
  require(dim > 0 && count > 0, "dim and count must be at least 1, not ", dim, " and ", count);
  if (dim != 2 && dim != 3) return transport::random_directions(count, dim, 0);
  require_memory(24.0 * count, text(count, " directions"));
  Matrix directions(count, dim);
  // Half a turn in equal steps, or a Fibonacci spiral. Each run of angles turns on from an exact
  // one.
  const double angle = std::numbers::pi * (dim == 2 ? 1.0 / count : 2 / std::numbers::phi);
  const std::complex<double> step = std::polar(1.0, angle);
  std::complex<double> turn;
  for (Index k = 0; k < count; ++k) {
    turn = k % 8 == 0 ? std::polar(1.0, angle * k) : turn * step;
    const double height = dim == 2 ? 0 : (k + 0.5) / count, radius = std::sqrt(1 - height * height);
    directions(k, 0) = radius * turn.real();
    directions(k, 1) = radius * turn.imag();
    if (dim == 3) directions(k, 2) = height;
  }
  return directions;
}

// At the highest frequency, neighbouring directions then lie one Fourier cell apart.
Matrix resolving_directions(const Shape& shape) {
  const double side = std::max<Index>(*std::max_element(shape.begin(), shape.end()), 16);
  const double count = std::numbers::pi / 2 * std::pow(side, std::ssize(shape) - 1);
  return even_directions(std::ssize(shape), static_cast<Index>(std::ceil(count)));
}

double log_inversion_constant(double dim) {
  using std::numbers::pi;
  return dim / 2 * std::log(pi) - std::lgamma(dim / 2) - (dim - 1) * std::log(2 * pi);
}

}  // namespace radonflow::radon
