"""Wasserstein and Hellinger distances. docs/methods.md gives the formulas."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radonflow import _core
from radonflow._arguments import (
    Array,
    as_count,
    as_directions,
    as_number,
    as_seed,
    as_vector,
    thread_limit,
)
from radonflow._estimate import Estimate
from radonflow._inputs import DrawsLike
from radonflow._target import Target
from radonflow._weighted import as_weighted_sets


class Transport(NamedTuple):
    """An optimal plan: `masses[k]` moves from `x[sources[k]]` to `y[destinations[k]]`.

    The potentials u and v are its proof: u_i + v_j ≤ |x_i − y_j|^p for every pair, so no plan
    costs less than the sum of their weighted means, and that is distance^p.
    """

    distance: float
    sources: NDArray[np.int64]
    destinations: NDArray[np.int64]
    masses: Array
    x_potentials: Array
    y_potentials: Array


def _slices(
    p: float, n_directions: int, directions: ArrayLike | None, seed: int, a: Array, b: Array
) -> _core.SlicedOptions:
    count = as_count("n_directions", n_directions)
    return _core.SlicedOptions(
        as_number("p", p), count, as_directions(directions), as_seed(seed), a, b
    )


def sliced_wasserstein(
    x: DrawsLike,
    y: DrawsLike | Target,
    p: float = 2,
    n_directions: int = 256,
    directions: ArrayLike | None = None,
    seed: int = 0,
    *,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> float:
    """The sliced Wasserstein distance, (mean over directions θ of W_p(θ·x, θ·y)^p)^(1/p).

    Args:
        x: Points (n, d).
        y: Points (m, d), or a Gaussian target, whose projections are used exactly.
        p: At least 1. Between points it may be infinite.
        n_directions: How many uniform random directions to draw.
        directions: (k, d), to use in place of random ones. Each is scaled to unit length.
        seed: For the random directions.
        x_weights: (n,), rescaled to sum to 1. By default equal.
        y_weights: (m,), likewise.
        threads: At most this many. By default every core that the process may use.
    """
    points, other, a, b = as_weighted_sets(x, y, x_weights, y_weights)
    options = _slices(p, n_directions, directions, seed, a, b)
    with thread_limit(threads):
        return _core.sliced_wasserstein(points, other, options)


def sliced_wasserstein_estimate(
    x: DrawsLike,
    y: DrawsLike | Target,
    p: float = 2,
    n_directions: int = 256,
    directions: ArrayLike | None = None,
    seed: int = 0,
    *,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> Estimate:
    """`sliced_wasserstein` with its standard error, which takes the directions as independent."""
    points, other, a, b = as_weighted_sets(x, y, x_weights, y_weights)
    options = _slices(p, n_directions, directions, seed, a, b)
    with thread_limit(threads):
        return Estimate(*_core.sliced_wasserstein_estimate(points, other, options))


def wasserstein(
    x: DrawsLike,
    y: DrawsLike | Target,
    p: float = 2,
    *,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> float:
    """The exact Wasserstein distance, (min over plans π of Σ π_ij |x_i − y_j|^p)^(1/p).

    In one dimension it only sorts. Otherwise it is the distance of `optimal_transport`.

    Args:
        x: Points (n, d), or anything else that `compare` takes, with its own weights.
        y: Points (m, d), likewise. In one dimension it may be a Gaussian target.
        p: At least 1. Between points in one dimension it may be infinite.
        x_weights: (n,), rescaled to sum to 1. By default equal.
        y_weights: (m,), likewise.
        threads: At most this many. By default every core that the process may use.
    """
    points, other, a, b = as_weighted_sets(x, y, x_weights, y_weights)
    options = _core.TransportOptions(as_number("p", p), a, b)
    with thread_limit(threads):
        return _core.wasserstein(points, other, options)


def optimal_transport(
    x: DrawsLike,
    y: DrawsLike,
    p: float = 2,
    *,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> Transport:
    """The plan from x (n, d) to y (m, d) with the least mean of |x_i − y_j|^p, and its proof.

    Raises:
        ValueError: If 8·n·m bytes do not fit in memory.
        RuntimeError: If the distance cannot be proved to within 1e-9 of its size.
    """
    points, other, a, b = as_weighted_sets(x, y, x_weights, y_weights)
    options = _core.TransportOptions(as_number("p", p), a, b)
    with thread_limit(threads):
        return Transport(*_core.optimal_transport(points, other, options))


def hellinger(a: ArrayLike, b: ArrayLike) -> float:
    """d_H = 2 (Σ (√a_i − √b_i)²)^½ between weightings (n,), each rescaled to sum to 1."""
    return _core.hellinger(as_vector("a", a), as_vector("b", b))


def spherical_hellinger(a: ArrayLike, b: ArrayLike) -> float:
    """4 arcsin(d_H / 4), the length of the shortest path through weightings from a to b."""
    return _core.spherical_hellinger(as_vector("a", a), as_vector("b", b))
