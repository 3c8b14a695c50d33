"""Gives the core's errors and findings the names of the user's parameters."""

import math
import re
from collections.abc import Callable

import numpy as np

from radonflow import _core
from radonflow._arguments import Array
from radonflow._labels import Draws, gather, shapes_of, shifted, unpack
from radonflow._target import Target

_COORDINATE = re.compile(r"\bx\[(\d+)\]")


def with_names(target: Target, message: str, shown: Callable[[str], str] = str) -> str:
    """The core writes coordinate j as x[j]. Its name is that of the first parameter it moves."""

    def name(match: re.Match[str]) -> str:
        labels, j = target.scalar_labels(), int(match[1])
        if target.names is not None:
            return labels[j]
        points = np.zeros((2, target.dim))
        points[1, j] = 0.5
        before, after = target.native.constrain(points)[:, : len(labels)]
        moves = np.nan_to_num(np.abs(after - before))
        return shown(shifted(labels[int(np.argmax(moves >= moves.max() / 2))], 0))

    return message if target.parameter_labels() is None else _COORDINATE.sub(name, message)


def named_accuracy(target: Target, accuracy: Array, draws: Draws) -> Draws:
    """From a column for each constrained value to an array (3, ...) for each variable."""
    if isinstance(target.native, _core.StanTarget):
        return gather(target.native.names[: accuracy.shape[1]], accuracy)
    shapes = shapes_of(draws)
    size = sum(map(math.prod, shapes.values()))
    return unpack(accuracy, shapes) if size == accuracy.shape[1] else {}
