"""Every distance that applies, each beside the level that independent draws would give."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from radonflow import _core
from radonflow._arguments import as_kernel, as_seed, thread_limit
from radonflow._columns import Choice
from radonflow._inputs import DrawsLike, read_weighted
from radonflow._table import Columns, match_columns
from radonflow._target import Target
from radonflow._weighted import as_weighted_sets

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Distance:
    """One row of a comparison.

    Attributes:
        value: The distance.
        level: Its root mean square if each set were independent draws from y.
        ratio: value / level, or None if the level is zero. Below 1 beats independent draws.
        note: The bandwidth or the worst column, and any subset or bound that stands in.
    """

    value: float
    level: float
    ratio: float | None
    note: str


class Comparison(Mapping[str, Distance]):
    """Distances by name. Printing it gives a table.

    Each has the name of its function, except two that ignore the columns' units: "scaled_energy"
    is the energy distance between standardised columns, and "worst_column" is the largest such
    distance in any one column.
    """

    def __init__(self, distances: Mapping[str, Distance]) -> None:
        self._distances = dict(distances)

    def __getitem__(self, name: str) -> Distance:
        return self._distances[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._distances)

    def __len__(self) -> int:
        return len(self._distances)

    def __repr__(self) -> str:
        lines = [f"{'distance':<18} {'value':>10} {'independent':>12} {'ratio':>8}"]
        for name, row in self.items():
            ratio = "-" if row.ratio is None else f"{row.ratio:.3g}"
            lines.append(f"{name:<18} {row.value:>10.4g} {row.level:>12.4g} {ratio:>8}  {row.note}")
        return "\n".join(line.rstrip() for line in lines)

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """Name to a dict of "value", "level", "ratio" and "note"."""
        return {name: asdict(row) for name, row in self.items()}

    def to_json(self) -> str:
        """`to_dict()` as JSON text."""
        return json.dumps(self.to_dict(), indent=2)

    def plot(self) -> "Figure":
        """Each ratio on a log scale, as a bar from the line of independent draws."""
        from radonflow._plot import plot_ratios

        ratios = [1 if row.ratio is None else max(row.ratio, 1e-3) for row in self.values()]
        labels = [f"{name.replace('_', ' ')} = {row.value:.3g}" for name, row in self.items()]
        return plot_ratios(labels, ratios)


def compare(
    x: DrawsLike,
    y: DrawsLike | Target,
    kernel: _core.Kernel | None = None,
    *,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    columns: Columns = None,
    seed: int = 0,
    threads: int | None = None,
) -> Comparison:
    """Judges x against y by every distance that applies.

    Args:
        x: Points (n, d), a result, a data frame, an ArviZ object or a file.
        y: The reference: any of those, or a target. Named columns are matched by name. A target
            without exact draws gets KSD alone.
        kernel: For MMD and KSD. By default that of `mmd` and of `ksd`.
        x_weights: (n,). By default the input's own, or equal.
        y_weights: (m,), likewise.
        columns: Names, variables, patterns or positions to compare.
        seed: For directions, simulated levels, and the rows that stand in for a large set.
        threads: At most this many. By default every core that the process may use.
    """
    x = read_weighted("x", x, x_weights, Choice(columns))
    if not isinstance(y, Target):
        x, y = match_columns(x, read_weighted("y", y, y_weights, Choice(columns)))
        y_weights = None
    labels = x.names or y.names or x.labels
    points, other, a, b = as_weighted_sets(x, y, None, y_weights)
    options = _core.MeasureOptions(as_kernel(kernel), a, b)
    with thread_limit(threads):
        rows = _core.compare(points, other, options, as_seed(seed))
    distances = {}
    for row in rows:
        note = row.note
        if row.column is not None:
            note = "; ".join(
                filter(None, [x.ticks.shown.get(labels[row.column], labels[row.column]), note])
            )
        ratio = row.value / row.level if row.level else None
        distances[row.name] = Distance(row.value, row.level, ratio, note)
    return Comparison(distances)
