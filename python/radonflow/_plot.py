"""Pictures of a result: its marginals, its pairs and how it converged."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from numpy.typing import NDArray

from radonflow._arguments import Array

if TYPE_CHECKING:
    from radonflow._result import Result

COLOUR = "#1f5fa8"
MOST_PAIRED, MOST_MARGINALS = 5, 24
# Every other series is an error or a size, and is drawn on a log scale.
LINEAR_SERIES = ("log_density",)

Columns = dict[str, NDArray[Any]]


def plot(result: "Result", kind: str, names: Sequence[str] | None) -> Figure:
    if kind not in ("overview", "marginals", "pairs", "convergence"):
        raise ValueError(
            f"kind must be overview, marginals, pairs, convergence or animation, not {kind!r}"
        )
    columns = _chosen(result, names, MOST_MARGINALS if kind == "marginals" else MOST_PAIRED)
    series = [name for name in result.history if name not in ("step", "n_gradients")]
    if kind == "convergence" and not series:
        raise ValueError("this result has no history to plot")

    side = max(4.5, 1.8 * len(columns))
    figure = plt.figure(layout="constrained")
    if kind == "marginals":
        _marginals(figure, columns, result.weights)
    elif kind == "convergence":
        figure.set_size_inches(6, 0.8 + 1.8 * len(series))
        _convergence(figure, result.history, series)
    elif kind == "pairs" or not series:
        figure.set_size_inches(side, side)
        _pairs(figure, columns, result.weights)
    else:
        figure.set_size_inches(side + 3.5, side)
        left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(side, 3.5))[0]
        _pairs(left, columns, result.weights)
        _convergence(right, result.history, series)
    figure.suptitle(f"{len(result.weights)} points by {result.method}: {result.status}")
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _chosen(result: "Result", names: Sequence[str] | None, most: int) -> Columns:
    columns = result.columns()
    if names is None:
        return dict(list(columns.items())[:most])
    chosen: Columns = {}
    for name in [names] if isinstance(names, str) else names:
        found = [label for label in columns if label == name or label.startswith(f"{name}[")]
        if not found:
            raise ValueError(f"names has {name!r}, which is not among {list(result.draws)}")
        chosen |= {label: columns[label] for label in found}
    return chosen


def _literal(label: str) -> str:
    return label.replace("$", r"\$")  # or Matplotlib reads it as mathematics


def _view(values: NDArray[Any]) -> tuple[float, float]:
    """The whole range, unless a long tail would squeeze the bulk to a sliver."""
    finite = values[np.isfinite(values)]
    if finite.size == 0 or np.ptp(finite) == 0:
        centre = finite[0] if finite.size else 0
        return centre - 0.5, centre + 0.5
    low, high = np.quantile(finite, [0.02, 0.98])
    reach = 1.5 * (high - low) or np.inf
    return max(finite.min(), low - reach), min(finite.max(), high + reach)


def _histogram(axes: Axes, values: NDArray[Any], weights: Array) -> None:
    bins = int(np.clip(np.sqrt(len(values)), 5, 60))
    axes.hist(values, bins, range=_view(values), weights=weights, color=COLOUR, alpha=0.8)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)


def _marginals(figure: Figure, columns: Columns, weights: Array) -> None:
    across = min(len(columns), 4)
    down = -(-len(columns) // across)
    figure.set_size_inches(max(4.5, 2.4 * across), 0.6 + 1.9 * down)
    for place, (label, values) in enumerate(columns.items(), start=1):
        axes = figure.add_subplot(down, across, place, xlabel=_literal(label))
        _histogram(axes, values, weights)


def _pairs(figure: FigureBase, columns: Columns, weights: Array) -> None:
    count = len(columns)
    areas = weights * np.clip(24_000 / count**2, 0, 40 * len(weights))
    grid = figure.subplots(count, count, sharex="col", squeeze=False)
    for row, (row_label, y) in enumerate(columns.items()):
        for col, (col_label, x) in enumerate(columns.items()):
            axes = grid[row, col]
            if col > row:
                axes.remove()
            elif col == row:
                _histogram(axes, x, weights)
            else:
                axes.scatter(x, y, areas, COLOUR, linewidths=0, rasterized=len(x) > 5000)
                low, high = _view(y)
                axes.set_ylim(low - 0.04 * (high - low), high + 0.04 * (high - low))
                axes.tick_params(labelleft=col == 0)
                axes.set_ylabel(_literal(row_label) if col == 0 else "")
            if row == count - 1:
                low, high = _view(x)
                axes.set_xlim(low - 0.04 * (high - low), high + 0.04 * (high - low))
                axes.set_xlabel(_literal(col_label))


def _convergence(figure: FigureBase, history: dict[str, Array], series: list[str]) -> None:
    clock = "n_gradients" if history["n_gradients"].any() else "step"
    panels = figure.subplots(len(series), 1, sharex=True, squeeze=False)[:, 0]
    for axes, name in zip(panels, series, strict=True):
        known = np.isfinite(history[name])
        values = history[name][known]
        axes.plot(
            history[clock][known], values, color=COLOUR, marker="." if len(values) < 50 else ""
        )
        axes.set_ylabel(name.replace("_", " "))
        if name in LINEAR_SERIES and len(values) > 20:  # the first steps may lie far below
            late = values[len(values) // 4 :]
            axes.set_ylim(bottom=max(values.min(), late.min() - 4 * np.ptp(late)) - 0.1)
            axes.set_ylim(top=values.max() + 0.1)
        elif name not in LINEAR_SERIES and np.any(values > 0):
            axes.set_yscale("log")
    panels[-1].set_xlabel("gradients" if clock == "n_gradients" else "steps")
    panels[-1].locator_params(axis="x", nbins=4)
