"""The two arguments of a distance, with their weights and with their columns matched."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from radonflow._arguments import Array, as_points, as_vector
from radonflow._inputs import DrawsLike, as_table
from radonflow._table import Columns, match_columns
from radonflow._target import Target


def as_weighted_sets(
    x: DrawsLike,
    y: DrawsLike | Target,
    x_weights: ArrayLike | None,
    y_weights: ArrayLike | None,
    columns: Columns = None,
) -> tuple[Array, Any, Array, Array]:
    """x, y as points or a native target, and their weights: those given, or else their own."""
    if not (columns is None and isinstance(x, np.ndarray) and isinstance(y, (np.ndarray, Target))):
        first = as_table("x", x, columns)
        x_weights = first.weights if x_weights is None else x_weights
        if isinstance(y, Target):
            x = y.points_of(first)
        else:
            first, second = match_columns(first, as_table("y", y, columns))
            x, y = first.values, second.values
            y_weights = second.weights if y_weights is None else y_weights
    other = y.native if isinstance(y, Target) else as_points("y", y)
    return (
        as_points("x", x),
        other,
        as_vector("x_weights", x_weights),
        as_vector("y_weights", y_weights),
    )
