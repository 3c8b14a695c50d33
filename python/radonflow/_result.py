"""The one result type, of `sample`, `thin` and `quantize`."""

import html
import io
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from radonflow import _core
from radonflow._accuracy import STATISTICS, errors_of
from radonflow._annotations import Annotations, Dims, Group
from radonflow._arguments import Array, PathLike, as_vector
from radonflow._arviz import to_arviz
from radonflow._estimate import Estimate, estimate_mean
from radonflow._files.formats import FOREIGN_SUFFIXES, as_parquet, format_of, write_table
from radonflow._files.storage import reading_container, write_container
from radonflow._files.text import codec_of
from radonflow._labels import as_matrix, labels_of, shapes_of, unpack
from radonflow._table import Columns, Table, by_index, find_columns
from radonflow._trajectory import Trajectory

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.animation import FuncAnimation
    from matplotlib.figure import Figure

FORMAT_VERSION = 2  # version 1 is the same without the optional parts that came later
# What a file holds, by the names of the fields. One that a file lacks takes its default.
_STORED_IN_HEADER = (
    "n_gradients",
    "method",
    "status",
    "message",
    "first_index",
    "log_evidence",
    "shared_error",
)
_STORED_ARRAYS = ("points", "weights", "indices")
_STORED_DICTS = ("draws", "history", "accuracy")
SUMMARY_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
ROWS_IN_A_NOTEBOOK = 20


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
        frame: The points with the index, text and types of a table that was compressed, or None.
        log_evidence: The log of the target's integral, if `sample` was asked for it.
        accuracy: What `sample` knows from its chains: name to (3, ...), for mcse_mean, mcse_sd and
            r_hat. `summary` completes it.
        shared_error: The relative variance that all the points share with those chains' draws.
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
    frame: "pd.DataFrame | None" = None
    log_evidence: Estimate | None = None
    accuracy: dict[str, Array] = field(default_factory=dict)
    shared_error: float = 0.0

    @property
    def converged(self) -> bool:
        """Whether `status` is "converged"."""
        return self.status == "converged"

    def __repr__(self) -> str:
        n, d = self.points.shape
        evidence = (
            ", log evidence {:.6g} ± {:.2g}".format(*self.log_evidence) if self.log_evidence else ""
        )
        return (
            f"<Result: {n} points in {d} dimensions by {self.method}, "
            f"{self.n_gradients:,} gradients, {self.status}{evidence}>"
        )

    def _repr_html_(self) -> str:
        lines = [repr(self)[1:-1], self.message]
        table = ""
        if self.draws:
            count = sum(as_matrix(values).shape[1] for values in self.draws.values())
            summary = self.summary(list(range(min(count, ROWS_IN_A_NOTEBOOK))))
            formats = {"ess": "{:,.0f}", "r_hat": "{:.3f}"} | dict.fromkeys(
                STATISTICS[:2], "{:.2g}"
            )
            table = summary.drop(columns=["25%", "75%"]).to_html(
                float_format="{:.4g}".format,
                formatters={name: form.format for name, form in formats.items()},
                na_rep="",
                border=0,
            )
            if count > len(summary):
                lines.append(f"The first {len(summary)} of {count:,} scalars: see summary().")
        return "".join(f"<p>{html.escape(line)}</p>" for line in lines if line) + table

    def columns(self) -> dict[str, NDArray[Any]]:
        """One (n,) array for each scalar in `draws`, labelled as in "x[0]"."""
        columns = (column for values in self.draws.values() for column in as_matrix(values).T)
        return dict(zip(labels_of(shapes_of(self.draws), self.first_index), columns, strict=True))

    def to_frame(self, columns: Columns = None) -> "pd.DataFrame":
        """The draws, or the `columns` chosen as for `thin`, with a column for each scalar.

        `thin` of a table gives that table's own rows, and `quantize` its columns and their types.
        Otherwise the index is `indices` if there are any, and unequal weights are "weight__".
        """
        import pandas as pd

        if self.frame is not None and columns is None:
            return self.frame.copy()
        if self.frame is not None and columns is not None:
            names = [f"x[{key}]" if isinstance(key, int) else str(key) for key in self.frame]
            return self.frame.iloc[:, find_columns("the result", names, columns)].copy()

        table = self._chosen(columns)
        frame = pd.DataFrame(
            table.values, index=self.indices, columns=list(table.labels), copy=True
        )
        return frame.assign(weight__=self.weights) if self.is_weighted else frame

    def summary(self, columns: Columns = None) -> "pd.DataFrame":
        """The weighted mean, sd and quantiles of each scalar, and then their Monte Carlo errors.

        The variance is Σ w_i (x_i − mean)². For the quantiles each point stands at the middle
        of its weight, with straight lines between. `columns` chooses scalars as for `thin`.
        `ess` is (sd / mcse_mean)², and `r_hat` is that of the chains behind the points. What is
        not known is NaN.
        """
        import pandas as pd

        table = self._chosen(columns)
        weights = as_vector("weights", self.weights if self.is_weighted else None)
        rows = _core.summary(table.values, np.array(SUMMARY_LEVELS), weights)
        statistics = ["mean", "sd", *(f"{level:.0%}" for level in SUMMARY_LEVELS), *STATISTICS]
        rows = np.hstack([rows, self._errors(table).T])
        return pd.DataFrame(rows, index=self._shown(table.labels), columns=statistics, copy=False)

    def estimate(self, values: Any) -> Estimate:
        """The mean of `values`, (n, ...), which were computed at the points, with its error.

        After `thin` and `quantize` the error is against their input. It is NaN for a table that
        was loaded from elsewhere. A series or a frame goes by the index of `to_frame()`.
        """
        if self.frame is not None:
            values = by_index(self.frame.index, "values", values)
        weights = self.weights if self.is_weighted else None
        return estimate_mean(self.points, weights, values, self._balance(), self.shared_error)

    def _balance(self) -> _core.Balance | None:
        if self.method in ("", "file", "checkpoint", "warm-up"):
            return None
        if self.method == "auto":
            return _core.Balance.points if self.indices is None else _core.Balance.rows
        is_sampled = self.converged and self.shared_error > 0
        is_balanced = is_sampled and self.method in ("warm-up rows", "radon-sobolev")
        return _core.Balance.rows if is_balanced else _core.Balance.unknown

    def _errors(self, table: Table) -> Array:
        judged = np.full((len(STATISTICS), table.values.shape[1]), np.nan)
        if self._balance() is None and not (self.method == "file" and self.accuracy):
            return judged
        if self.accuracy:
            own = Table.of_draws(self.accuracy, self.first_index)
            for j, k in enumerate(own.find(table.labels)):
                judged[:3, j] = np.nan if k is None else own.values[:, k]
        return errors_of(table.values, self.weights, judged[:3], self.estimate)

    def _with_accuracy(self, annotations: Annotations) -> Annotations:
        if not self.accuracy:
            return annotations
        posterior, shapes = annotations.posterior, shapes_of(self.draws)
        errors = Group(
            unpack(self._errors(self._chosen(None)), shapes),
            {name: ["statistic", *posterior.axes_of(name, shapes[name])] for name in shapes},
            {**posterior.coords, "statistic": np.array(STATISTICS)},
        )
        return replace(annotations, groups={**annotations.groups, "accuracy": errors})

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
        if self.status == "not converged":
            title += "\n" + textwrap.fill(self.message, 60)
        columns = self.columns()
        scalars = dict(zip(self._shown(columns), columns.values(), strict=True))
        return plot_draws(kind, scalars, names, self.weights, self.history, title)

    def _shown(self, labels: Iterable[str]) -> list[str]:
        return self.annotations.shown(labels, shapes_of(self.draws), self.first_index)

    def _chosen(self, columns: Columns) -> Table:
        if not self.draws and self.frame is not None:
            return Table(self.points, ())
        if not self.draws:
            raise ValueError("this result has no points yet")
        table = Table.of_draws(self.draws, self.first_index)
        if columns is None:
            return table
        known: dict[str | int, str] = dict(
            zip(self._shown(table.labels), table.labels, strict=True)
        )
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

    def flat_frame(self) -> "pd.DataFrame | None":
        """`frame` as a file holds it: its index leads the columns, unless it has mere positions."""
        frame = self.frame
        if frame is None:
            return None
        positions = np.arange(len(frame)) if self.indices is None else self.indices
        if list(frame) == list(range(frame.shape[1])):
            frame = frame.set_axis([f"x[{key}]" for key in frame], axis=1)
        is_plain = not any(frame.index.names) and list(frame.index) == list(positions)
        return frame.reset_index(drop=is_plain, allow_duplicates=True)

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
        After `sample`, the group "accuracy" holds the errors that `summary` gives.
        """
        if self.is_weighted:
            raise ValueError("ArviZ cannot hold unequal weights")
        facts = {"method": self.method, "status": self.status, "n_gradients": self.n_gradients}
        annotations = self.annotations.labelled(shapes_of(self.draws), coords, dims)
        annotations = self._with_accuracy(annotations)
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
            table = self.table()
            if format == "netcdf":
                table = replace(table, annotations=self._with_accuracy(table.annotations))
            write_table(path, table, format, self.flat_frame())
            return
        header = {name: getattr(self, name) for name in _STORED_IN_HEADER}
        arrays = {name: a for name in _STORED_ARRAYS if (a := getattr(self, name)) is not None}
        for name in _STORED_DICTS:
            header[name] = list(entries := getattr(self, name))
            arrays |= {f"{name}_{i}": values for i, values in enumerate(entries.values())}
        if self.frame is not None:
            arrays["frame"] = np.frombuffer(as_parquet(self.frame), np.uint8)
        if self.trajectory is not None:
            arrays |= {f"trajectory_{part}": a for part, a in vars(self.trajectory).items()}
        header["annotations"], annotating = self.annotations.stored()
        write_container(path, "result", FORMAT_VERSION, header, arrays | annotating)


def read_result(path: PathLike) -> Result:
    with reading_container(path, "result", FORMAT_VERSION) as (header, arrays):
        parts = [f"trajectory_{part}" for part in ("steps", "points", "weights")]
        fields = {name: header[name] for name in _STORED_IN_HEADER if name in header}
        fields |= {name: arrays[name] for name in _STORED_ARRAYS if name in arrays}
        for name in header.keys() & _STORED_DICTS:
            fields[name] = {key: arrays[f"{name}_{i}"] for i, key in enumerate(header[name])}
        if fields.get("log_evidence"):
            fields["log_evidence"] = Estimate(*fields["log_evidence"])
        if "frame" in arrays:
            import pandas as pd

            fields["frame"] = pd.read_parquet(io.BytesIO(arrays["frame"].tobytes()))
        return Result(
            **fields,
            trajectory=Trajectory(*(arrays[p] for p in parts)) if parts[0] in arrays else None,
            annotations=Annotations.restored(header.get("annotations"), arrays),
        )
