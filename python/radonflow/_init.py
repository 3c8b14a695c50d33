"""The forms that `init` takes: points, one guess, values by name, or an earlier result."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from radonflow._arguments import Array, as_array
from radonflow._labels import bracketed, split_label
from radonflow._result import Result
from radonflow._table import listing
from radonflow._target import Target

Init: TypeAlias = ArrayLike | Mapping[str, ArrayLike] | Result


def init_points(target: Target, init: Init) -> Array:
    """(n, d), on the unconstrained scale."""
    if isinstance(init, Result):
        return target.as_points("init", target.points_of(init.table()))
    if isinstance(init, Mapping):
        return _by_name(target, init)
    if not hasattr(init, "columns") and target.dim > 1 and as_array("init", init).ndim == 1:
        init = as_array("init", init)[None]
    return target.as_points("init", init)


def _by_name(target: Target, guess: Mapping[str, Any]) -> Array:
    """Parameters that are left out lie at 0 on the unconstrained scale."""
    origin = np.zeros((1, target.dim))
    labels = [split_label(label) for label in target.scalar_labels()]
    columns: dict[str, list[int]] = {}
    for j in sorted(range(len(labels)), key=labels.__getitem__):
        for name in {labels[j][0], bracketed(*labels[j])}:
            columns.setdefault(name, []).append(j)
    others = [name for name in guess if name not in columns]
    unknown = [name for name in others if name not in target.draws(origin)]
    if unknown or len(others) == len(guess):
        known = list(dict.fromkeys(name for name, _ in labels))
        raise ValueError(
            f"init must name some of the parameters {listing(known)}, "
            f"not {listing([str(name) for name in unknown or others]) or 'none'}"
        )

    given = {name: as_array(f"init's {name}", guess[name]) for name in guess if name in columns}
    is_many = all(a.ndim > len(labels[columns[name][0]][1]) for name, a in given.items())
    rows = len(next(iter(given.values()))) if is_many else 1
    values = np.repeat(target.native.constrain(origin)[:, : len(labels)], rows, axis=0)
    for name, array in given.items():
        if array.ndim > 0 and array.size != rows * len(columns[name]):
            raise ValueError(
                f"init's {name} must have {rows * len(columns[name])} values, not {array.size}"
            )
        values[:, columns[name]] = array.reshape(rows, -1)
    points = target.unconstrain(values)
    if not np.isfinite(points).all():
        raise ValueError("init has zero density: a value lies on or beyond its parameter's bounds")
    return points
