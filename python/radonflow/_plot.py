"""Every picture. Importing this module imports Matplotlib, so callers do it at the last moment."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from numpy.typing import NDArray

from radonflow._arguments import Array

COLOUR = "#1f5fa8"
MOST_PAIRED, MOST_MARGINALS, MOST_FRAMES = 5, 24, 200
# Every other series is an error or a size, and is drawn on a log scale.
LINEAR_SERIES = ("log_density",)

Scalars: TypeAlias = dict[str, NDArray[Any]]


def plot_draws(
    kind: str,
    scalars: Scalars,
    names: Sequence[str] | None,
    weights: Array,
    history: dict[str, Array],
    title: str,
) -> Figure:
    if kind not in ("overview", "marginals", "pairs", "convergence"):
        raise ValueError(
            f"kind must be overview, marginals, pairs, convergence or animation, not {kind!r}"
        )
    columns = _chosen(scalars, names, MOST_MARGINALS if kind == "marginals" else MOST_PAIRED)
    series = [name for name in history if name not in ("step", "n_gradients")]
    if kind == "convergence" and not series:
        raise ValueError("this result has no history to plot")

    side = max(4.5, 1.8 * len(columns))
    figure = plt.figure(layout="constrained")
    if kind == "marginals":
        _marginals(figure, columns, weights)
    elif kind == "convergence":
        figure.set_size_inches(6, 0.8 + 1.8 * len(series))
        _convergence(figure, history, series)
    elif kind == "pairs" or not series:
        figure.set_size_inches(side, side)
        _pairs(figure, columns, weights)
    else:
        figure.set_size_inches(side + 3.5, side)
        left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(side, 3.5))[0]
        _pairs(left, columns, weights)
        _convergence(right, history, series)
    if names is None and len(columns) < len(scalars) and kind != "convergence":
        title += f"\n{len(columns)} of {len(scalars)} scalars; choose others with names="
    figure.suptitle(title)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def plot_ratios(labels: list[str], ratios: list[float]) -> Figure:
    figure, axes = plt.subplots(figsize=(6.5, 1.2 + 0.45 * len(labels)), layout="constrained")
    axes.barh(labels, [ratio - 1 for ratio in ratios], 0.6, left=1, color=COLOUR)
    axes.axvline(1, color="black", linewidth=1)
    reach = 1.3 * max(8, *ratios, 1 / min(ratios))
    axes.set(xscale="log", xlim=(1 / reach, reach))
    axes.set_xlabel("ratio to independent draws (less is closer)")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def animate(
    steps: NDArray[np.int64], points: Array, weights: Array, coordinates: tuple[int, int]
) -> FuncAnimation:
    count, n, d = points.shape
    shown = np.unique(np.linspace(0, count - 1, min(count, MOST_FRAMES)).round().astype(int))
    if d == 1:
        places = np.stack([points[shown, :, 0], weights[shown]], axis=-1)
        labels = ["x[0]", "weight"]
    elif len(coordinates) == 2 and all(0 <= k < d for k in coordinates):
        places = points[:, :, list(coordinates)][shown]
        labels = [f"x[{k}]" for k in coordinates]
    else:
        raise ValueError(f"coordinates must be two of 0 to {d - 1}, not {coordinates!r}")

    figure, axes = plt.subplots(figsize=(5, 5), layout="constrained")
    axes.set(xlabel=labels[0], ylabel=labels[1])
    axes.update_datalim(places.reshape(-1, 2))
    dots = axes.scatter(*places[0].T, color=COLOUR, linewidths=0)

    def draw(frame: int) -> list[Any]:
        dots.set_offsets(places[frame])
        dots.set_sizes(weights[shown[frame]] * min(6000, 40 * n))
        axes.set_title(f"step {steps[shown[frame]]}")
        return [dots]

    return FuncAnimation(figure, draw, len(shown), interval=50)


def _chosen(columns: Scalars, names: Sequence[str] | None, most: int) -> Scalars:
    if names is None:
        return _foremost(columns, most)
    chosen: Scalars = {}
    for name in [names] if isinstance(names, str) else names:
        found = [label for label in columns if label == name or label.startswith(f"{name}[")]
        if not found:
            variables = list(dict.fromkeys(label.partition("[")[0] for label in columns))
            raise ValueError(f"names has {name!r}, which is not among {variables}")
        chosen |= {label: columns[label] for label in found}
    return chosen


def _foremost(columns: Scalars, most: int) -> Scalars:
    """Each variable's first scalar, then its second, and so on. Constants and repeats go last."""
    names = {label: label.partition("[")[0] for label in columns}
    # PyMC's LKJ prior `c` is a packed Cholesky factor, to which it adds `c_corr` and `c_stds`.
    packed = {name.removesuffix("_stds") for name in names.values() if name.endswith("_stds")}
    packed &= {name.removesuffix("_corr") for name in names.values() if name.endswith("_corr")}
    added = {f"{name}_{part}" for name in packed for part in ("corr", "stds")}
    order = sorted(columns, key=lambda label: (names[label] in packed, names[label] in added))
    ranks, counts, seen = {}, Counter[str](), set()
    for label in order:
        values = columns[label].astype(float)
        digits = np.frexp(values)[0].round(12).tobytes()
        is_constant = np.allclose(values, values[0], rtol=1e-14, atol=0)
        is_dull = is_constant or names[label] in packed or digits in seen
        seen.add(digits)
        ranks[label] = is_dull, counts[names[label]]
        counts[names[label]] += not is_dull
    chosen = set(sorted(order, key=ranks.__getitem__)[:most])
    return {label: columns[label] for label in order if label in chosen}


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


def _marginals(figure: Figure, columns: Scalars, weights: Array) -> None:
    across = min(len(columns), 4)
    down = -(-len(columns) // across)
    figure.set_size_inches(max(4.5, 2.4 * across), 0.6 + 1.9 * down)
    for place, (label, values) in enumerate(columns.items(), start=1):
        axes = figure.add_subplot(down, across, place, xlabel=_literal(label))
        _histogram(axes, values, weights)


def _pairs(figure: FigureBase, columns: Scalars, weights: Array) -> None:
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
