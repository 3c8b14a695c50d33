"""Numbers with standard errors."""

from typing import Any, NamedTuple

import numpy as np

from radonflow import _core
from radonflow._arguments import Array, as_array
from radonflow._labels import as_matrix


class Estimate(NamedTuple):
    """A number that was found with some randomness, and its standard error, or arrays of both."""

    value: Any
    standard_error: Any


def estimate_mean(
    points: Array,
    weights: Array | None,
    values: Any,
    balance: _core.Balance | None,
    shared_variance: float = 0.0,
) -> Estimate:
    """Of `values`, (n, ...). With no `balance`, nothing is known of the points or the error."""
    array, n = as_array("values", values), len(points)
    if array.shape[:1] != (n,):
        raise ValueError(f"values must have a row for each of the {n} points, not {array.shape}")
    matrix = as_matrix(array)
    known = _core.Balance.unknown if balance is None or weights is not None else balance
    means, errors = np.array(_core.estimate(points, matrix, known, shared_variance)).T
    if weights is not None:
        means = weights @ matrix
        errors = np.sqrt((weights**2 + shared_variance * weights) @ (matrix - means) ** 2)
    if balance is None:
        errors = np.full_like(errors, np.nan)
    return Estimate(means.reshape(array.shape[1:])[()], errors.reshape(array.shape[1:])[()])
