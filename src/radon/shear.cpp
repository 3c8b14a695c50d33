#include "radon/shear.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "backend/dispatch.hpp"
#include "backend/line_loops.hpp"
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

std::vector<Index> nearest_to(Index axis, const Matrix& directions) {
  std::vector<Index> rows;
  for (Index row = 0; row < directions.rows(); ++row) {
    Index nearest = 0;
    directions.row(row).cwiseAbs().maxCoeff(&nearest);
    if (nearest == axis) rows.push_back(row);
  }
  return rows;
}

Shear::Shear(const Shape& shape, Index axis) : axis_(axis), length_(shape[axis]) {
  const Index dim = std::ssize(shape);
  Index n_lines = 1;
  for (Index k = 0; k < dim; ++k) {
    if (k == axis) continue;
    n_lines *= shape[k];
    margin_ += shape[k] / 2;
    if (k > axis) stride_ *= shape[k];
  }
  centres_.resize(n_lines, dim);
  for (Index line = 0; line < n_lines; ++line) {
    for (Index k = dim - 1, cell = first_cell(line); k >= 0; cell /= shape[k--]) {
      centres_(line, k) =
          k == axis ? 0 : static_cast<double>(cell % shape[k]) - (shape[k] - 1) / 2.0;
    }
  }
}

std::pair<Index, double> Shear::start(Index line, const Direction& direction) const {
  double offset = 0;
  for (Index k = 0; k < direction.size(); ++k) offset += centres_(line, k) * direction[k];
  const double place = static_cast<double>(margin_) + offset / direction[axis_];
  const auto whole = static_cast<Index>(place);
  return {whole, place - static_cast<double>(whole)};
}

Matrix Shear::lines(const Vector& values) const {
  Matrix lines = Matrix::Zero(n_lines(), length_ + 2);
  for (Index line = 0; line < n_lines(); ++line) {
    const double* cells = &values[first_cell(line)];
    for (Index i = 0; i < length_; ++i) lines(line, 1 + i) = cells[i * stride_];
  }
  return lines;
}

Vector Shear::profile(const Matrix& lines, const Direction& direction) const {
  const auto add_shifted = backend::vectorised<backend::LineLoops>().add_shifted;
  Vector profile = Vector::Zero(profile_size() + 1);
  for (Index line = 0; line < n_lines(); ++line) {
    const auto [whole, fraction] = start(line, direction);
    add_shifted(&profile[whole], &lines(line, 0), length_ + 1, 1 - fraction);
  }
  return profile.head(profile_size());
}

void Shear::spread(const Matrix& profiles, const Matrix& directions, Index first, Index count,
                   Vector& values) const {
  const auto add_shifted = backend::vectorised<backend::LineLoops>().add_shifted;
  Matrix sums = Matrix::Zero(count, length_);
  for (Index k = 0; k < directions.rows(); ++k) {
    const Direction direction = directions.row(k);
    for (Index line = 0; line < count; ++line) {
      const auto [whole, fraction] = start(first + line, direction);
      add_shifted(&sums(line, 0), &profiles(k, whole), length_, fraction);
    }
  }
  for (Index line = 0; line < count; ++line) {
    double* cells = &values[first_cell(first + line)];
    for (Index i = 0; i < length_; ++i) cells[i * stride_] += sums(line, i);
  }
}

}  // namespace radonflow::radon
