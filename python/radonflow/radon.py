"""The Radon transform, and the geometry that it gives to measures.

Rf(θ, p) is the integral of f over the hyperplane θ·x = p, and integrals over θ are means. A grid is
an array of a function's values on a lattice centred on the origin, whose axis k is coordinate k.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from radonflow import _core
from radonflow._arguments import (
    Array,
    as_array,
    as_count,
    as_directions,
    as_number,
    as_points,
    as_vector,
    thread_limit,
)
from radonflow._inputs import DrawsLike
from radonflow._target import Target
from radonflow._uniformity import Bounds
from radonflow._weighted import as_weighted_sets

__all__ = [
    "Sinogram",
    "dual",
    "even_directions",
    "invert",
    "length_bounds",
    "metric_derivative",
    "particle_metric_derivative",
    "path_length",
    "project",
    "sj2",
    "sobolev_distance",
    "sobolev_norm",
    "transform",
    "transform_points",
]


@dataclass(frozen=True, eq=False)
class Sinogram:
    """`values[k, j]` belongs to `directions[k]` and `offsets[j]`, which lie `spacing` apart."""

    values: Array
    directions: Array
    spacing: float = 1.0

    @property
    def offsets(self) -> Array:
        """The offsets p, one for each column of `values`, centred on zero."""
        count: int = np.shape(self.values)[1]
        return self.spacing * (np.arange(count, dtype=np.float64) - (count - 1) / 2)


def _sinogram(sinogram: Sinogram) -> _core.Sinogram:
    if not isinstance(sinogram, Sinogram):
        raise TypeError(f"sinogram must be a radon.Sinogram, not {type(sinogram).__name__}")
    values, directions = as_points("sinogram", sinogram.values), as_directions(sinogram.directions)
    return _core.Sinogram(values, directions, as_number("spacing", sinogram.spacing))


def _grid(name: str, values: ArrayLike, spacing: float) -> _core.Grid:
    array = as_array(name, values)
    return _core.Grid(array.ravel(), array.shape, as_number("spacing", spacing))


def _shape(shape: Sequence[int]) -> list[int]:
    return [as_count("each side of shape", side) for side in np.atleast_1d(shape)]


def even_directions(dim: int, count: int) -> Array:
    """Unit vectors (count, dim) spread evenly over half of the circle or sphere.

    Beyond three dimensions they are random, and on a line there is only one.
    """
    return _core.even_directions(as_count("dim", dim), as_count("count", count))


def project(points: ArrayLike, directions: ArrayLike, *, threads: int | None = None) -> Array:
    """The exact transform of points (n, d): θ_k·x_i, of shape (m, n) for directions (m, d)."""
    with thread_limit(threads):
        return _core.project(as_points("points", points), as_directions(directions))


def transform_points(
    points: ArrayLike,
    directions: ArrayLike,
    spacing: float,
    *,
    weights: ArrayLike | None = None,
    threads: int | None = None,
) -> Sinogram:
    """The transform of points (n, d) as a density: each is shared between two nearest offsets."""
    points, weights = as_points("points", points), as_vector("weights", weights)
    spacing = as_number("spacing", spacing)
    with thread_limit(threads):
        native = _core.transform_points(points, as_directions(directions), spacing, weights)
    return Sinogram(native.values, native.directions, spacing)


def transform(
    grid: ArrayLike,
    directions: ArrayLike | None = None,
    spacing: float = 1.0,
    *,
    threads: int | None = None,
) -> Sinogram:
    """The transform of a 2-D or 3-D grid along directions (m, d), by default enough to invert."""
    with thread_limit(threads):
        native = _core.transform(_grid("grid", grid, spacing), as_directions(directions))
    return Sinogram(native.values, native.directions, float(spacing))


def dual(sinogram: Sinogram, shape: Sequence[int], *, threads: int | None = None) -> Array:
    """R*g(x), the mean over θ of g(θ, θ·x), on a grid. It is the exact adjoint of `transform`."""
    with thread_limit(threads):
        return np.array(_core.dual(_sinogram(sinogram), _shape(shape)).values).reshape(shape)


def invert(sinogram: Sinogram, shape: Sequence[int], *, threads: int | None = None) -> Array:
    """The grid with this transform, by filtered back-projection. Directions must be even."""
    with thread_limit(threads):
        return np.array(_core.invert(_sinogram(sinogram), _shape(shape)).values).reshape(shape)


def sobolev_norm(
    f: ArrayLike | Sinogram,
    s: float,
    t: float = 0.0,
    spacing: float | None = None,
    *,
    threads: int | None = None,
) -> float:
    """The attenuated Sobolev norm (∫ |ξ|^2t (1 + |ξ|²)^(s − t) |Ff(ξ)|² dξ)^½, with F unitary.

    t = 0 gives the norm of H^s, and t = s the homogeneous one. For a 2-D or 3-D grid, whose
    `spacing` is 1 by default, t ≤ −d/2 needs ∫f = 0. A sinogram's norm is scaled so that Rf has at
    s + (d − 1)/2 and t + (d − 1)/2 the norm that f has at s and t.
    """
    s, t = as_number("s", s), as_number("t", t)
    with thread_limit(threads):
        if not isinstance(f, Sinogram):
            return _core.sobolev_norm(_grid("f", f, 1.0 if spacing is None else spacing), s, t)
        if spacing not in (None, f.spacing):
            raise ValueError(f"spacing is {spacing}, but the sinogram's own is {f.spacing}")
        return _core.sobolev_norm(_sinogram(f), s, t)


def sobolev_distance(
    x: DrawsLike,
    y: DrawsLike,
    *,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> float:
    """The homogeneous Sobolev norm of order −(d + 1)/2 of the difference of two point sets."""
    sets = as_weighted_sets(x, y, x_weights, y_weights)
    with thread_limit(threads):
        return _core.sobolev_distance(*sets)


def metric_derivative(
    density: ArrayLike, velocity: ArrayLike, *, threads: int | None = None
) -> float:
    """The speed in SW₂ of a density on a grid, carried by a velocity of shape (*grid, d).

    It is (mean of ∫ R(ρ v·θ)² / Rρ dp)^½ with ρ rescaled to mass 1, whatever the spacing.
    """
    density, velocity = as_array("density", density), as_array("velocity", velocity)
    expected = (*density.shape, density.ndim)
    if velocity.shape != expected:
        raise ValueError(f"velocity must have shape {expected}, not {velocity.shape}")
    rows = velocity.reshape(density.size, density.ndim)
    with thread_limit(threads):
        return _core.metric_derivative(_grid("density", density, 1.0), rows)


def particle_metric_derivative(velocities: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """The speed in SW₂ of particles with velocities (n, d): (Σ w_i |v_i|² / d)^½."""
    velocities = as_points("velocities", velocities)
    return _core.particle_metric_derivative(velocities, as_vector("weights", weights))


def path_length(path: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """The length in SW₂ of a path (steps, n, d) on which particles go straight between steps."""
    path = as_array("path", path)
    if path.ndim != 3:
        raise ValueError(f"path must have shape (steps, n, d), not {path.shape}")
    steps, n, dim = path.shape
    return _core.path_length(path.reshape(steps * n, dim), steps, as_vector("weights", weights))


def length_bounds(
    x: DrawsLike,
    y: DrawsLike,
    *,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> Bounds:
    """SW₂ and W₂/√d, which bound the length in SW₂ of the shortest path between two point sets."""
    sets = as_weighted_sets(x, y, x_weights, y_weights)
    with thread_limit(threads):
        return Bounds(*_core.length_bounds(*sets))


def sj2(density: ArrayLike, spacing: float = 1.0, *, threads: int | None = None) -> float:
    """The mean of ∫ F(1 − F)/f dp, where f and F are the density and distribution of θ·X.

    `density` is a grid in 1 to 3 dimensions. It is rescaled to mass 1, and is zero off the grid.
    """
    if isinstance(density, Target):
        raise ValueError(
            "density must be a grid of values, not a target. SJ₂ is infinite for a Gaussian, "
            "and for any law with heavier tails"
        )
    with thread_limit(threads):
        return _core.sj2(_grid("density", density, spacing))
