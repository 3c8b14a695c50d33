// The Radon transform Rf(θ, p), the integral of f over the hyperplane θ·x = p, and the geometry
// that it gives to measures. Integrals over θ are means. Empty weights are equal ones.
#pragma once

#include <vector>

#include "radonflow/transport.hpp"
#include "radonflow/uniformity.hpp"

namespace radonflow::radon {

using Shape = std::vector<Index>;

/// A function's values, last index fastest, on a lattice that is centred on the origin.
struct Grid {
  Vector values;
  Shape shape;
  double spacing = 1;
};

/// values(k, j) belongs to directions.row(k) and the offset p = (j − (cols − 1)/2) · spacing.
struct Sinogram {
  Matrix values;
  Matrix directions;
  double spacing = 1;
};

/// Unit vectors spread evenly over half of the circle or sphere; random ones beyond 3 dimensions.
Matrix even_directions(Index dim, Index count);

/// The exact transform of points: θ_k·x_i in row k and column i.
Matrix project(const MatrixView& points, const MatrixView& directions);

/// The same as a density, with each weight shared between the two nearest offsets.
Sinogram transform_points(const MatrixView& points, const MatrixView& directions, double spacing,
                          const Vector& weights = {});

/// Of a grid in 2 or 3 dimensions. By default, on enough even directions to invert it.
Sinogram transform(const Grid& grid, const Matrix& directions = {});

/// R*g(x), the mean over θ of g(θ, θ·x). It is the exact adjoint of `transform`.
Grid dual(const Sinogram& sinogram, const Shape& shape);

/// Filtered back-projection. The directions must be spread evenly.
Grid invert(const Sinogram& sinogram, const Shape& shape);

/// (∫ |ξ|^2t (1 + |ξ|²)^(s − t) |Ff(ξ)|² dξ)^½ for the unitary Fourier transform F. With t = 0 it
/// is the norm of H^s, and with t = s the homogeneous one. t ≤ −d/2 needs ∫f = 0.
double sobolev_norm(const Grid& grid, double s, double t = 0);

/// The same along each direction, scaled so that Rf has at s + (d − 1)/2 and t + (d − 1)/2 the norm
/// that f has at s and t (Sharafutdinov's isometry).
double sobolev_norm(const Sinogram& sinogram, double s, double t = 0);

/// The homogeneous norm of order −(d + 1)/2 of the difference of two weighted point sets.
double sobolev_distance(const MatrixView& x, const MatrixView& y, const Vector& x_weights = {},
                        const Vector& y_weights = {});

/// The speed in SW₂ of a density ρ that `velocity` carries, with one row for each of its cells:
/// (mean of ∫ R(ρ v·θ)² / Rρ dp)^½. The density is rescaled to mass 1.
double metric_derivative(const Grid& density, const MatrixView& velocity);

/// The same for particles: (Σ w_i |v_i|² / d)^½.
double particle_metric_derivative(const MatrixView& velocities, const Vector& weights = {});

/// The length in SW₂ of the path on which particles go straight from each position to the next.
double path_length(const std::vector<Matrix>& path, const Vector& weights = {});

/// The same, with the positions stacked one below another.
double path_length(const MatrixView& stacked, Index steps, const Vector& weights = {});

/// SW₂ ≤ ℓ_SW ≤ W₂/√d, where ℓ_SW is the length of the shortest path between two point sets.
Bounds length_bounds(const MatrixView& x, const MatrixView& y, const Vector& x_weights = {},
                     const Vector& y_weights = {});

/// The mean of ∫ F(1 − F)/f dp, where f and F are the density and distribution function of θ·X.
/// The density, in 1 to 3 dimensions, is rescaled to mass 1 and is zero off its grid.
double sj2(const Grid& density);

}  // namespace radonflow::radon
