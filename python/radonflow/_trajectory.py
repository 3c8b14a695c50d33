"""The particles at the steps of a run, and pictures of their motion."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from radonflow import _core
from radonflow._arguments import Array

if TYPE_CHECKING:
    from matplotlib.animation import FuncAnimation


@dataclass(frozen=True, eq=False)
class Trajectory:
    """t frames of a flow, from its start to its last step.

    Attributes:
        steps: (t,), counted as in `history`.
        points: (t, n, d), on the unconstrained scale.
        weights: (t, n).
    """

    steps: NDArray[np.int64]
    points: Array
    weights: Array

    def animate(self, coordinates: tuple[int, int] = (0, 1)) -> "FuncAnimation":
        """Two coordinates in motion, or in one dimension the points against their weights.

        Call `save("flow.gif")` on it, or `to_jshtml()` in a notebook.
        """
        from radonflow._plot import animate

        return animate(self.steps, self.points, self.weights, coordinates)


def trajectory_of(frames: Sequence[_core.Frame]) -> Trajectory | None:
    if not frames:
        return None
    parts = ("step", "points", "weights")
    return Trajectory(*(np.array([getattr(frame, part) for frame in frames]) for part in parts))
