"""The particles at the steps of a run, and pictures of their motion."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from radonflow import _core
from radonflow._arguments import Array

if TYPE_CHECKING:
    from matplotlib.animation import FuncAnimation

MOST_FRAMES = 200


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

    @classmethod
    def of_frames(cls, frames: Sequence[_core.Frame]) -> Self | None:
        if not frames:
            return None
        return cls(
            *(
                np.array([getattr(frame, part) for frame in frames])
                for part in ("step", "points", "weights")
            )
        )

    def animate(self, coordinates: tuple[int, int] = (0, 1)) -> "FuncAnimation":
        """Two coordinates in motion, or in one dimension the points against their weights.

        Call `save("flow.gif")` on it, or `to_jshtml()` in a notebook.
        """
        import matplotlib.pyplot as plt
        from matplotlib.animation import FuncAnimation

        from radonflow._plot import COLOUR

        count, n, d = self.points.shape
        shown = np.unique(np.linspace(0, count - 1, min(count, MOST_FRAMES)).round().astype(int))
        if d == 1:
            places = np.stack([self.points[shown, :, 0], self.weights[shown]], axis=-1)
            labels = ["x[0]", "weight"]
        elif len(coordinates) == 2 and all(0 <= k < d for k in coordinates):
            places = self.points[:, :, list(coordinates)][shown]
            labels = [f"x[{k}]" for k in coordinates]
        else:
            raise ValueError(f"coordinates must be two of 0 to {d - 1}, not {coordinates!r}")

        figure, axes = plt.subplots(figsize=(5, 5), layout="constrained")
        axes.set(xlabel=labels[0], ylabel=labels[1])
        axes.update_datalim(places.reshape(-1, 2))
        dots = axes.scatter(*places[0].T, color=COLOUR, linewidths=0)

        def draw(frame: int) -> list[Any]:
            dots.set_offsets(places[frame])
            dots.set_sizes(self.weights[shown[frame]] * min(6000, 40 * n))
            axes.set_title(f"step {self.steps[shown[frame]]}")
            return [dots]

        return FuncAnimation(figure, draw, len(shown), interval=50)
