"""The one result type, of `sample`, `thin` and `quantize`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from radonflow import _core
from radonflow._annotations import Annotations, Dims
from radonflow._arguments import Array, PathLike, as_vector
from radonflow._arviz import to_arviz
from radonflow._files.formats import FOREIGN_SUFFIXES, format_of, write_table
from radonflow._files.storage import reading_container, write_container
from radonflow._files.text import codec_of
from radonflow._labels import as_matrix, labels_of, shapes_of
from radonflow._table import Columns, Table
from radonflow._trajectory import Trajectory

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.animation import FuncAnimation
    from matplotlib.figure import Figure

FORMAT_VERSION = 2  # version 1 is the same without the optional parts that came later
SUMMARY_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Weighted points that stand for a distribution.

    Attributes:
        points: (n, d), on the unconstrained scale.
        weights: (n,), summing to 1.
        draws: Name to array (n, ...), on the constrained scale.
        indices: (n,) rows of the input for `thin`, and otherwise None.
        n_gradients: Points at which the target was evaluated, warm-up included.
        method: What produced the points, fallback included.
        status: "converged", "not converged", "completed" (took the steps that were asked for),
            "interrupted" or "running".
        message: Why the run stopped, or what it is doing.
        history: Series of equal length, among them "step" and "n_gradients".
        first_index: Where the indices in labels start: 1 for Stan's values, and otherwise 0.
        trajectory: The particles along the way, if `sample` was asked to keep them.
        annotations: A model's labels, data and log-likelihood, which `to_arviz` gives.
    """

    points: Array
    weights: Array
    draws: dict[str, NDArray[Any]]
    indices: NDArray[np.int64] | None = None
    n_gradients: int = 0
    method: str = ""
    status: str = "completed"
    message: str = ""
    history: dict[str, Array] = field(default_factory=dict)
    first_index: int = 0
    trajectory: Trajectory | None = None
    annotations: Annotations = field(default_factory=Annotations)

    @property
    def converged(self) -> bool:
        """Whether `status` is "converged"."""
        return self.status == "converged"

    def __repr__(self) -> str:
        n, d = self.points.shape
        return (
            f"<Result: {n} points in {d} dimensions by {self.method}, "
            f"{self.n_gradients:,} gradients, {self.status}>"
        )

    def columns(self) -> dict[str, NDArray[Any]]:
        """One (n,) array for each scalar in `draws`, labelled as in "x[0]"."""
        columns = (column for values in self.draws.values() for column in as_matrix(values).T)
        return dict(zip(labels_of(shapes_of(self.draws), self.first_index), columns, strict=True))

    def to_frame(self, columns: Columns = None) -> "pd.DataFrame":
        """The draws, or the `columns` chosen as for `thin`, with a column for each scalar.

        The index is `indices` if there are any. Unequal weights are the column "weight__".
        """
        import pandas as pd

        table = self._chosen(columns)
        frame = pd.DataFrame(
            table.values, index=self.indices, columns=list(table.labels), copy=True
        )
        return frame.assign(weight__=self.weights) if self.is_weighted else frame

    def summary(self, columns: Columns = None) -> "pd.DataFrame":
        """The weighted mean, standard deviation and quantiles of each scalar, one row for each.

        The variance is Σ w_i (x_i − mean)². For the quantiles each point stands at the middle
        of its weight, with straight lines between. `columns` chooses scalars as for `thin`.
        """
        import pandas as pd

        table = self._chosen(columns)
        weights = as_vector("weights", self.weights if self.is_weighted else None)
        rows = _core.summary(table.values, np.array(SUMMARY_LEVELS), weights)
        statistics = ["mean", "sd", *(f"{level:.0%}" for level in SUMMARY_LEVELS)]
        return pd.DataFrame(rows, index=self._shown(table.labels), columns=statistics, copy=False)

    @overload
    def plot(self, kind: Literal["animation"]) -> "FuncAnimation": ...  # type: ignore[overload-overlap]
    @overload
    def plot(self, kind: str = "overview", names: Sequence[str] | None = None) -> "Figure": ...
    def plot(self, kind: str = "overview", names: Sequence[str] | None = None) -> Any:
        """Draws "marginals", "pairs", "convergence", or an "overview" with the last two.

        `names` picks variables, such as "theta", or scalars, such as "theta[0]". By default the
        first few are shown. Call `savefig` on the Matplotlib figure to keep it.
        The kind "animation" gives `trajectory.animate()` instead.
        """
        if kind == "animation":
            if self.trajectory is None:
                raise ValueError("this result has no trajectory: sample with trajectory=True")
            if names is not None:
                raise ValueError("an animation takes no names: use trajectory.animate(coordinates)")
            return self.trajectory.animate()
        from radonflow._plot import plot_draws

        title = f"{len(self.weights)} points by {self.method}: {self.status}"
        columns = self.columns()
        scalars = dict(zip(self._shown(columns), columns.values(), strict=True))
        return plot_draws(kind, scalars, names, self.weights, self.history, title)

    def _shown(self, labels: Iterable[str]) -> list[str]:
        return self.annotations.shown(labels, shapes_of(self.draws), self.first_index)

    def _chosen(self, columns: Columns) -> Table:
        if not self.draws:
            raise ValueError("this result has no points yet")
        table = Table.of_draws(self.draws, self.first_index)
        if columns is None:
            return table
        known = dict(zip(self._shown(table.labels), table.labels, strict=True))
        chosen = [columns] if isinstance(columns, str | int) else columns
        return table.select("the result", [known.get(c, c) for c in chosen])

    def table(self) -> Table:
        """The draws as one matrix, which is how the package passes them around."""
        table = self._chosen(None)
        # Points that are just the draws, as from `thin`, are not known to be unconstrained.
        points = None if np.array_equal(self.points, table.values) else self.points
        weights = self.weights if self.is_weighted else None
        return Table(
            table.values,
            table.names,
            weights,
            points,
            self.first_index,
            has_arrays=True,
            annotations=self.annotations,
        )

    @property
    def is_weighted(self) -> bool:
        """Whether the weights differ."""
        return self.weights.size > 0 and bool(self.weights.min() < (1 - 1e-12) * self.weights.max())

    def to_arviz(
        self,
        *,
        coords: Mapping[str, Any] | None = None,
        dims: Dims | None = None,
        log_likelihood: bool | None = None,
    ) -> Any:
        """The draws as one chain: an InferenceData under ArviZ 0.x, and a DataTree under 1.x.

        `coords` and `dims` add labels as in ArviZ, beside those that the model gave.
        A model's pointwise log-likelihood is included unless it is large, or as asked.
        ArviZ's effective sample size and R-hat assume a Markov chain, and mean nothing here.
        """
        if self.is_weighted:
            raise ValueError("ArviZ cannot hold unequal weights")
        facts = {"method": self.method, "status": self.status, "n_gradients": self.n_gradients}
        annotations = self.annotations.labelled(shapes_of(self.draws), coords, dims)
        return to_arviz(self.draws, self.first_index, annotations, facts, log_likelihood)

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Writes a file that `radonflow.load` reads, leaving an old one whole if that fails.

        Args:
            path: The suffixes .csv, .tsv, .txt, .npy, .parquet and .nc give a table of the draws,
                and text may be packed, as in .csv.gz. The suffix .npz, or one that names no
                well-known format, keeps the whole result.
            format: In place of the suffix: "csv", "tsv", "txt", "cmdstan", "npy", "parquet",
                "netcdf" or "result".

        Raises:
            ValueError: If the weights are unequal, and the format cannot hold them.
        """
        path = Path(path)
        format = format or format_of(path)
        if not format and (path.suffix.lower() in FOREIGN_SUFFIXES or codec_of(path)):
            raise ValueError(
                f"radonflow cannot write {path.name}. Use .csv, .csv.gz, .parquet or .npz"
            )
        if format and format != "result":
            write_table(path, self.table(), format)
            return
        header = {
            "draws": list(self.draws),
            "history": list(self.history),
            "n_gradients": self.n_gradients,
            "method": self.method,
            "status": self.status,
            "message": self.message,
            "first_index": self.first_index,
        }
        arrays: dict[str, NDArray[Any]] = {"points": self.points, "weights": self.weights}
        if self.indices is not None:
            arrays["indices"] = self.indices
        arrays |= {f"draws_{i}": values for i, values in enumerate(self.draws.values())}
        arrays |= {f"history_{i}": series for i, series in enumerate(self.history.values())}
        if self.trajectory is not None:
            arrays |= {f"trajectory_{part}": a for part, a in vars(self.trajectory).items()}
        header["annotations"], annotating = self.annotations.stored()
        write_container(path, "result", FORMAT_VERSION, header, arrays | annotating)


def read_result(path: PathLike) -> Result:
    with reading_container(path, "result", FORMAT_VERSION) as (header, arrays):
        parts = [f"trajectory_{part}" for part in ("steps", "points", "weights")]
        return Result(
            points=arrays["points"],
            weights=arrays["weights"],
            draws={name: arrays[f"draws_{i}"] for i, name in enumerate(header["draws"])},
            indices=arrays.get("indices"),
            n_gradients=header["n_gradients"],
            method=header["method"],
            status=header["status"],
            message=header["message"],
            history={name: arrays[f"history_{i}"] for i, name in enumerate(header["history"])},
            first_index=header["first_index"],
            trajectory=Trajectory(*(arrays[p] for p in parts)) if parts[0] in arrays else None,
            annotations=Annotations.restored(header.get("annotations"), arrays),
        )
