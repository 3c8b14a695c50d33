"""Turns whatever holds draws into a Table: arrays, frames, ArviZ objects, results and files."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from glob import glob
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from radonflow._arguments import Array, PathLike, as_points, as_vector, is_instance
from radonflow._checkpoints import Checkpoint
from radonflow._columns import Choice, chosen_from
from radonflow._files.formats import read_table
from radonflow._files.frames import from_arrow, from_frame, from_xarray, joined_rows
from radonflow._files.layout import TextFormat
from radonflow._files.storage import kind_of_container, read_arrays
from radonflow._labels import split_label
from radonflow._result import Result, read_result
from radonflow._table import (
    Columns,
    Table,
    by_index,
    listing,
    match_columns,
    relabelled,
    warn_if_rounded,
)

# An array, data frame, dict of arrays, ArviZ or cmdstanpy object, Result, path or list of paths.
DrawsLike: TypeAlias = Any


@dataclass(frozen=True)
class Files:
    """Paths, with what the user says of their layout."""

    paths: Sequence[Path]
    format: TextFormat


def as_table(name: str, draws: DrawsLike, columns: Columns = None, *, finite: bool = True) -> Table:
    """`name` is for messages. With `finite`, NaN and infinity in a labelled source are errors."""
    return read(name, draws, Choice(columns, finite))


def read(name: str, draws: DrawsLike, choice: Choice) -> Table:
    """A plain array is not copied or checked: the core does that."""
    if isinstance(draws, Files):
        return read_files(draws, choice)
    if paths := _as_paths(draws):
        return read_files(Files(paths, TextFormat()), choice)
    draws = _in_common_form(draws, choice)
    if is_instance(draws, "pandas", "DataFrame"):
        table = from_frame(name, draws, choice)
    elif is_instance(draws, "pyarrow", "Table"):
        table = from_arrow(name, draws, choice)
    elif isinstance(draws, Table | Result):
        table = draws.table() if isinstance(draws, Result) else draws
        if choice.weights is not None or (choice.columns is not None and choice.needs_names):
            table = chosen_from(name, table, choice)
    elif _is_xarray(draws):
        table = chosen_from(name, from_xarray(name, draws), choice)
    elif isinstance(draws, Mapping):
        table = chosen_from(name, Table.of_draws(draws), choice)
    else:
        warn_if_rounded(name, draws)
        table = chosen_from(name, Table(as_points(name, draws)), choice)
        return replace(table, points=table.values)
    if choice.finite:
        table.require_finite(name)
    return table


def _is_xarray(draws: Any) -> bool:
    kinds = ("DataArray", "Dataset", "DataTree")
    return is_instance(draws, "arviz", "InferenceData") or any(
        is_instance(draws, "xarray", kind) for kind in kinds
    )


def _in_common_form(draws: Any, choice: Choice) -> Any:
    """The container of a kind that has a reader, and holds the same labels."""
    if isinstance(draws, np.ndarray) and draws.dtype.names:
        draws = {key: draws[key] for key in draws.dtype.names}
    if isinstance(draws, Result) and draws.frame is not None and choice.keeps != "numbers":
        return draws if draws.annotations.groups else draws.frame
    if is_instance(draws, "pandas", "Series"):
        return draws.to_frame()
    if is_instance(draws, "polars", "DataFrame"):
        return draws.to_arrow()
    if is_instance(draws, "pyarrow", "RecordBatch"):
        return sys.modules["pyarrow"].Table.from_batches([draws])
    if isinstance(draws, dict) and draws:
        if all(is_instance(values, "xarray", "DataArray") for values in draws.values()):
            return sys.modules["xarray"].Dataset(draws)
        has_index = all(is_instance(values, "pandas", "Series") for values in draws.values())
        if has_index or _has_words(draws):
            import pandas as pd

            return pd.DataFrame(draws)
    return draws


def _has_words(arrays: Mapping[Any, Any]) -> bool:
    with suppress(ValueError):  # a ragged array, which gets its message later
        found = list(map(np.asarray, arrays.values()))
        return {a.ndim for a in found} == {1} and any(a.dtype.kind in "OUmM" for a in found)
    return False


def read_like(name: str, source: DrawsLike, model: Table) -> Table:
    """A table with the columns of `model` in their order: by name, if both have names."""
    has_entries = model.has_arrays and any(split_label(label)[1] for label in model.labels)
    is_flat = model.names is not None and not has_entries and not _is_xarray(source)
    columns = [*model.labels, *model.words] if is_flat else None
    keeps: Literal["rows", "numbers"] = "rows" if model.rows_at or model.words else "numbers"
    table = read(name, source, Choice(columns, keeps=keeps, needs_names=False))
    if missing := [key for key in model.words if key not in table.words]:
        raise ValueError(f"{name} lacks the categories {listing(missing)}")
    own, matched = match_columns(model, table, "draws", name)
    if own.labels != model.labels:
        raise ValueError(
            f"{name} lacks {listing([c for c in model.labels if c not in own.labels])}"
        )
    return matched


def read_weighted(name: str, draws: DrawsLike, weights: Any, choice: Choice) -> Table:
    """With the weights that are given as numbers or as a column's name, or else with its own."""
    if weights is None or isinstance(weights, str):
        return read(name, draws, replace(choice, weights=weights))
    table = read(name, draws, choice)
    label = "weights" if name == "draws" else f"{name}_weights"
    if _is_xarray(weights):
        weights = from_xarray(label, weights).values.squeeze(axis=1)
    return replace(table, weights=as_vector(label, by_index(table.index, label, weights)))


def scores_for(table: Table, scores: DrawsLike) -> Array:
    """In the order of the table's rows, and of its columns if they have the same names."""
    given = as_table("scores", by_index(table.index, "scores", scores))
    is_named_alike = sorted(relabelled(given, table).labels) == sorted(table.labels)
    return (match_columns(table, given)[1] if is_named_alike else given).values


def _as_paths(source: Any) -> list[Path]:
    if type(source).__module__.startswith("cmdstanpy."):  # version 1 keeps its files in a runset
        fit = getattr(source, "runset", source)
        source = getattr(fit, "csv_files", None) or fit.csv_file
    elif isinstance(source, Iterator):  # such as Path.glob, whose order is arbitrary
        source = sorted(source, key=str)
    if isinstance(source, np.ndarray):
        return []
    items = source if isinstance(source, (list, tuple)) else [source]
    are_paths = all(isinstance(item, (str, os.PathLike)) for item in items)
    return [path for item in items for path in _matching(Path(item))] if are_paths else []


def _matching(path: Path) -> list[Path]:
    """The files that a pattern such as "chain_*.csv" stands for, unless one has that very name."""
    found = [] if path.exists() else sorted(glob(str(path)))  # noqa: PTH207, it may be absolute
    return list(map(Path, found)) or [path]


def read_files(files: Files, choice: Choice) -> Table:
    """The rows of one file after those of another.

    Each file counts in proportion to its rows, unless the weights of all count repeated draws.
    """
    paths = files.paths
    first, *others = tables = [_read_file(path, choice, files.format) for path in paths]
    if not others:
        return first
    blocks = [first.values]
    for path, table in zip(paths[1:], others, strict=True):
        table = relabelled(table, first)
        if different := sorted({*table.labels, *table.words} ^ {*first.labels, *first.words}):
            raise ValueError(f"{paths[0]} and {path} differ in the columns {listing(different)}")
        positions = {label: j for j, label in enumerate(table.labels)}
        blocks.append(table.take_columns([positions[label] for label in first.labels]).values)
    weights = None
    if any(table.weights is not None for table in tables):
        shares = [np.ones(len(t.values)) if t.weights is None else t.weights for t in tables]
        is_one_scale = all((w == w.round()).all() for w in shares)
        weights = np.concatenate([w if is_one_scale else w / w.mean() for w in shares])
    words = {}
    if first.words:
        import pandas as pd

        words = {key: pd.concat([table.words[key] for table in tables]) for key in first.words}
    return replace(
        first,
        values=np.vstack(blocks),
        weights=weights,
        points=None,
        annotations=first.annotations.take(None),
        words=words,
        rows_at=joined_rows(tables) if any(table.rows_at for table in tables) else None,
        index=None,
        accuracy={},
    )


def _read_container(path: Path) -> Result:
    """A saved result, or the particles of a checkpoint, which has no model to constrain them."""
    if kind_of_container(path) != "checkpoint":
        return read_result(path)
    snapshot = Checkpoint.read(path).snapshot
    points, weights = snapshot["points"], snapshot["weights"].ravel()
    return Result(
        points, weights, {"unconstrained": points}, method="checkpoint", status="interrupted"
    )


def _read_file(path: Path, choice: Choice, given: TextFormat) -> Table:
    try:
        if kind_of_container(path):
            return read(str(path), _read_container(path), choice)
        if path.suffix.lower() == ".npz":
            return read(str(path), read_arrays(path, "NumPy archive"), choice)
        return read_table(path, choice, given)
    except MemoryError:
        size = f"{path.stat().st_size / 1e6:,.1f} MB on disk"
        raise MemoryError(
            f"the table in {path} ({size}) is too large for the memory that this process may use"
        ) from None


def load(
    path: PathLike | Sequence[PathLike],
    *,
    columns: Columns = None,
    weights: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Result:
    """Reads what `Result.save` wrote, in this release or an earlier one, or any table of draws.

    Args:
        path: A file, or several with the same columns.
        columns: Names, variables, patterns such as "beta*", or positions. By default all but an
            index and diagnostics.
        weights: The column that weighs the rows, in place of any that is known to.
        separator, decimal, header: Of a text table, where the reader cannot tell.
    """
    paths = _as_paths(path)
    if not paths:
        raise TypeError(f"path must be a path or a list of paths, not {path!r}")
    if len(paths) == 1 and columns is None and weights is None and kind_of_container(paths[0]):
        return _read_container(paths[0])
    given = TextFormat(separator=separator, decimal=decimal, header=header)
    table = read_files(Files(paths, given), Choice(columns, finite=False, weights=weights))
    shares = np.ones(len(table.values)) if table.weights is None else table.weights
    return Result(
        table.values,
        shares / shares.sum(),
        table.draws(table.values),
        method="file",
        first_index=table.first_index,
        annotations=table.annotations,
        accuracy=table.accuracy if table.weights is None else {},
    )
