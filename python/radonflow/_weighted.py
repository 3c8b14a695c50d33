"""The two arguments of a distance, with their weights and with their columns matched."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from radonflow._arguments import Array, as_points, as_vector
from radonflow._columns import Choice
from radonflow._inputs import DrawsLike, read_weighted
from radonflow._table import Columns, match_columns
from radonflow._target import Target


def as_weighted_points(x: DrawsLike, x_weights: ArrayLike | None) -> tuple[Array, Array]:
    """The one argument of a measure, and its weights: those given, or else its own."""
    table = read_weighted("x", x, x_weights, Choice())
    return table.values, as_vector("x_weights", table.weights)


def as_weighted_sets(
    x: DrawsLike,
    y: DrawsLike | Target,
    x_weights: ArrayLike | None,
    y_weights: ArrayLike | None,
    columns: Columns = None,
) -> tuple[Array, Any, Array, Array]:
    """x, y as points or a native target, and their weights: those given, or else their own."""
    are_plain = type(x) is np.ndarray and (type(y) is np.ndarray or isinstance(y, Target))
    if not (are_plain and columns is None and x.dtype.names is None):
        first = read_weighted("x", x, x_weights, Choice(columns))
        x_weights = first.weights
        if isinstance(y, Target):
            x = y.points_of(first)
        else:
            first, second = match_columns(first, read_weighted("y", y, y_weights, Choice(columns)))
            x, y, y_weights = first.values, second.values, second.weights
    other = y.native if isinstance(y, Target) else as_points("y", y)
    return (
        as_points("x", x),
        other,
        as_vector("x_weights", x_weights),
        as_vector("y_weights", y_weights),
    )
