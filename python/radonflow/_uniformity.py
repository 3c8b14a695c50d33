"""How evenly points fill the unit cube.

The local discrepancy of a corner t is the weight of the points in the box [0, t], less its volume.
"""

from typing import NamedTuple

from numpy.typing import ArrayLike

from radonflow import _core
from radonflow._arguments import as_number, thread_limit
from radonflow._inputs import DrawsLike
from radonflow._weighted import as_weighted_points


class Bounds(NamedTuple):
    """A value that is known to lie from `lower` to `upper`."""

    lower: float
    upper: float


def star_discrepancy(
    x: DrawsLike, *, x_weights: ArrayLike | None = None, threads: int | None = None
) -> float:
    """sup_t |Σ_i w_i 1[x_i ≤ t] − t₁⋯t_d|, over corners t of the unit cube.

    Args:
        x: Points (n, d) in the unit cube.
        x_weights: (n,), rescaled to sum to 1. By default equal.
        threads: At most this many. By default every core that the process may use.

    Raises:
        ValueError: With the bounds so far, if the search would take more than some seconds. The
            problem is NP-hard in d.
    """
    with thread_limit(threads):
        return _core.star_discrepancy(*as_weighted_points(x, x_weights))


def star_discrepancy_bounds(
    x: DrawsLike,
    *,
    x_weights: ArrayLike | None = None,
    effort: float = 1,
    threads: int | None = None,
) -> Bounds:
    """Guaranteed bounds on `star_discrepancy`, which are equal if the search finishes.

    Its work is proportional to `effort`, and takes a fraction of a second at 1.
    """
    points, weights = as_weighted_points(x, x_weights)
    with thread_limit(threads):
        return Bounds(*_core.star_discrepancy_bounds(points, weights, as_number("effort", effort)))


def l2_star_discrepancy(
    x: DrawsLike, *, x_weights: ArrayLike | None = None, threads: int | None = None
) -> float:
    """(∫ (Σ_i w_i 1[x_i ≤ t] − t₁⋯t_d)² dt)^½, over corners t of the unit cube.

    The arguments are those of `star_discrepancy`.
    """
    with thread_limit(threads):
        return _core.l2_star_discrepancy(*as_weighted_points(x, x_weights))
