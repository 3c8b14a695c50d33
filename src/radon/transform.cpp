#include <array>
#include <cmath>
#include <numbers>

#include "backend/panels.hpp"
#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "radon/grids.hpp"
#include "radon/shear.hpp"
#include "transport/directions.hpp"

namespace radonflow::radon {
namespace {

using std::numbers::pi;

constexpr Index lobes = 6;
using Taps = Eigen::Array<double, 2 * lobes, 1>;

/// Weights that interpolate at `fraction` past tap `lobes − 1`: a sinc in Blackman's window.
/// Linear ones would leave a moiré of 5 % between a profile's step and the sinogram's.
Taps sinc_taps(double fraction) {
  constexpr Index steps = 256;
  static const auto table = [] {
    const auto sinc = [](double x) { return x == 0 ? 1 : std::sin(pi * x) / (pi * x); };
    std::array<Taps, steps + 2> rows;
    for (Index row = 0; row < std::ssize(rows); ++row) {
      for (Index tap = 0; tap < 2 * lobes; ++tap) {
        const double x = static_cast<double>(row) / steps + static_cast<double>(lobes - 1 - tap);
        rows[row][tap] =
            sinc(x) * (0.42 + 0.5 * std::cos(pi * x / lobes) + 0.08 * std::cos(2 * pi * x / lobes));
      }
      rows[row] /= rows[row].sum();
    }
    return rows;
  }();
  const auto row = static_cast<Index>(fraction * steps);
  return table[row] + (fraction * steps - static_cast<double>(row)) * (table[row + 1] - table[row]);
}

/// Calls use(k, first, taps) where entry k of a profile lies among `taps` offsets from `first` on.
/// `first` counts from 2·lobes before the sinogram's first offset.
template <class Use>
void match_offsets(Index profile_size, double step, Index n_offsets, const Use& use) {
  for (Index k = 0; k < profile_size; ++k) {
    const double place = (k - (profile_size - 1) / 2.0) * step + (n_offsets - 1) / 2.0 + lobes + 1;
    if (place < 0 || place >= n_offsets + 2 * lobes) continue;
    const auto first = static_cast<Index>(place);
    use(k, first, sinc_taps(place - static_cast<double>(first)));
  }
}

/// The fewest offsets that cover a grid and are as odd or even as `like`.
Index covering_offsets(const Shape& shape, Index like) {
  double diagonal = 0;
  for (const Index side : shape) diagonal = std::hypot(diagonal, side);
  const Index count = static_cast<Index>(diagonal) + 2 * lobes + 3;
  return count + (count + like) % 2;
}

}  // namespace

Matrix project(const MatrixView& points, const MatrixView& directions) {
  require_points("points", points);
  const Matrix unit = transport::unit_directions(directions, points.cols());
  require_memory(8.0 * unit.rows() * points.rows(), "the projections");
  return backend::product(unit, backend::transposed(points));
}

Sinogram transform_points(const MatrixView& points, const MatrixView& directions, double spacing,
                          const Vector& weights) {
  require_points("points", points);
  require_positive("spacing", spacing);
  const Vector heights = normalised_weights("weights", weights, points.rows()) / spacing;
  const Matrix unit = transport::unit_directions(directions, points.cols());
  const double middle =
      std::ceil(std::sqrt(points.rowwise().squaredNorm().maxCoeff()) / spacing) + 1;
  require_memory(16 * middle * unit.rows(), "a sinogram with this spacing");
  Sinogram result{Matrix::Zero(unit.rows(), 2 * static_cast<Index>(middle) + 1), unit, spacing};
  const backend::Panels panels(points);
  const Matrix steps = unit / spacing;
  backend::parallel_blocks(unit.rows(), 8, [&](Index first, Index size) {
    constexpr Index run = 16 * backend::Panels::width;  // points whose places fit the first cache
    Matrix places(size, run);
    for (Index start = 0; start < points.rows(); start += run) {
      backend::check_interrupt();
      panels.pair(backend::Pairing::dot, steps.middleRows(first, size),
                  places.leftCols(std::min(run, panels.padded_count() - start)), start);
      for (Index i = 0; i < std::min(run, points.rows() - start); ++i) {
        const double height = heights[start + i];
        for (Index k = 0; k < size; ++k) {
          const double place = places(k, i) + middle;
          const auto below = static_cast<Index>(place);
          const double above = height * (place - static_cast<double>(below));
          result.values.row(first + k).segment<2>(below) +=
              Eigen::RowVector2d(height - above, above);
        }
      }
    }
  });
  return result;
}

Sinogram transform(const Grid& grid, const Matrix& directions) {
  require_grid("grid", grid, 2);
  const Index dim = std::ssize(grid.shape), n_offsets = covering_offsets(grid.shape, grid.shape[0]);
  const Matrix unit = directions.size() > 0 ? transport::unit_directions(directions, dim)
                                            : resolving_directions(grid.shape);
  require_memory(8.0 * unit.rows() * n_offsets, "the sinogram");
  Sinogram result{Matrix(unit.rows(), n_offsets), unit, grid.spacing};
  for (Index axis = 0; axis < dim; ++axis) {
    const Shear shear(grid.shape, axis);
    const Matrix lines = shear.lines(grid.values);
    const std::vector<Index> rows = nearest_to(axis, unit);
    backend::parallel_for(std::ssize(rows), [&](Index task) {
      const Index row = rows[task];
      const Vector profile = shear.profile(lines, unit.row(row));
      Eigen::ArrayXd padded = Eigen::ArrayXd::Zero(n_offsets + 4 * lobes);
      match_offsets(profile.size(), unit(row, axis), n_offsets,
                    [&](Index k, Index first, const Taps& taps) {
                      padded.segment<2 * lobes>(first) += profile[k] * taps;
                    });
      result.values.row(row) =
          std::pow(grid.spacing, dim - 1) * padded.segment(2 * lobes, n_offsets);
    });
  }
  return result;
}

Grid dual(const Sinogram& sinogram, const Shape& shape) {
  const Matrix unit = require_sinogram(sinogram);
  const Index cells = require_lattice("shape", shape, sinogram.spacing, 2);
  require(unit.cols() == std::ssize(shape), "shape has ", shape.size(),
          " dimensions, but the sinogram's directions have ", unit.cols());
  const Index n_offsets = sinogram.values.cols();
  Grid result{Vector::Zero(cells), shape, sinogram.spacing};
  for (Index axis = 0; axis < unit.cols(); ++axis) {
    const Shear shear(shape, axis);
    const std::vector<Index> rows = nearest_to(axis, unit);
    Matrix directions(rows.size(), unit.cols());
    Matrix profiles = Matrix::Zero(std::ssize(rows), shear.profile_size() + 1);
    backend::parallel_for(profiles.rows(), [&](Index row) {
      directions.row(row) = unit.row(rows[row]);
      Eigen::ArrayXd padded = Eigen::ArrayXd::Zero(n_offsets + 4 * lobes);
      padded.segment(2 * lobes, n_offsets) = sinogram.values.row(rows[row]) / unit.rows();
      match_offsets(shear.profile_size(), directions(row, axis), n_offsets,
                    [&](Index k, Index first, const Taps& taps) {
                      profiles(row, k) = (padded.segment<2 * lobes>(first) * taps).sum();
                    });
    });
    const Index block = 1 + 3000 / shape[axis];  // lines that fit the first cache
    backend::parallel_blocks(shear.n_lines(), block, [&](Index first, Index count) {
      shear.spread(profiles, directions, first, count, result.values);
    });
  }
  return result;
}

// f = C_d R* Λ Rf, where Λ multiplies each frequency σ below the grid's limit by |σ|^(d − 1).
Grid invert(const Sinogram& sinogram, const Shape& shape) {
  require_sinogram(sinogram);
  require_lattice("shape", shape, sinogram.spacing, 2);
  const Index dim = std::ssize(shape), given = sinogram.values.cols();
  const double scale = std::exp(log_inversion_constant(dim)) / std::pow(sinogram.spacing, dim - 1);
  const auto response = [dim](Index lag) {  // (1/π) ∫ ω^(d − 1) cos(lag·ω) dω from 0 to π
    if (lag == 0) return dim == 2 ? pi / 2 : pi * pi / 3;
    const double sign = lag % 2 == 0 ? 1 : -1;
    return (dim == 2 ? (sign - 1) / pi : 2 * sign) / static_cast<double>(lag * lag);
  };
  const Index wanted = covering_offsets(shape, given);
  require_memory(8.0 * wanted * (given + sinogram.values.rows()), "the inversion");
  Vector responses(given + wanted);
  for (Index k = 0; k < responses.size(); ++k)
    responses[k] = scale * response(k - (given + wanted) / 2 + 1);
  Matrix filter(given, wanted);
  for (Index j = 0; j < given; ++j) filter.row(j) = responses.segment(given - 1 - j, wanted);
  return dual({backend::product(sinogram.values, filter), sinogram.directions, sinogram.spacing},
              shape);
}

}  // namespace radonflow::radon
