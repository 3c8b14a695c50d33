"""Turns whatever holds draws into a Table: arrays, frames, ArviZ objects, results and files."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from glob import glob
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from radonflow._arguments import PathLike, as_points
from radonflow._checkpoints import Checkpoint
from radonflow._files.formats import read_table
from radonflow._files.frames import from_arrow, from_dataset, from_frame
from radonflow._files.layout import TextFormat
from radonflow._files.storage import kind_of_container, read_arrays
from radonflow._result import Result, read_result
from radonflow._table import Columns, Table, listing

# An array, data frame, dict of arrays, ArviZ or cmdstanpy object, Result, path or list of paths.
DrawsLike: TypeAlias = Any


def as_table(name: str, draws: DrawsLike, columns: Columns = None, *, finite: bool = True) -> Table:
    """`name` is for messages. With `finite`, NaN and infinity in a labelled source are errors.

    A plain array is not copied or checked: the core does that.
    """
    if columns is None and isinstance(draws, np.ndarray):
        points = as_points(name, draws)
        return Table(points, points=points)
    if paths := _as_paths(draws):
        return read_files(paths, columns, TextFormat(), finite)
    if hasattr(draws, "posterior"):
        draws = draws.posterior

    if isinstance(draws, Table | Result):
        table = draws.table() if isinstance(draws, Result) else draws
        table = table if columns is None else table.select(name, columns)
    elif hasattr(draws, "data_vars"):
        table = from_dataset(name, draws).select(name, columns)
    elif hasattr(draws, "column_names"):
        table = from_arrow(name, draws, columns)
    elif hasattr(draws, "columns"):
        table = from_frame(name, draws, columns)
    elif isinstance(draws, Mapping):
        table = Table.of_draws(draws).select(name, columns)
    else:
        table = Table(as_points(name, draws)).select(name, columns)
        return replace(table, points=table.values)
    if finite:
        table.require_finite(name)
    return table


def _as_paths(source: Any) -> list[Path]:
    if type(source).__module__.startswith("cmdstanpy."):  # version 1 keeps its files in a runset
        fit = getattr(source, "runset", source)
        source = getattr(fit, "csv_files", None) or fit.csv_file
    elif isinstance(source, Iterator):  # such as Path.glob, whose order is arbitrary
        source = sorted(source, key=str)
    items = source if isinstance(source, (list, tuple)) else [source]
    are_paths = all(isinstance(item, (str, os.PathLike)) for item in items)
    return [path for item in items for path in _matching(Path(item))] if are_paths else []


def _matching(path: Path) -> list[Path]:
    """The files that a pattern such as "chain_*.csv" stands for, unless one has that very name."""
    found = [] if path.exists() else sorted(glob(str(path)))  # noqa: PTH207, it may be absolute
    return list(map(Path, found)) or [path]


def read_files(paths: Sequence[Path], columns: Columns, given: TextFormat, finite: bool) -> Table:
    """The rows of one file after those of another. Each file counts in proportion to its rows."""
    first, *others = tables = [_read_file(path, columns, given, finite) for path in paths]
    if not others:
        return first
    blocks = [first.values]
    for path, table in zip(paths[1:], others, strict=True):
        if sorted(table.labels) != sorted(first.labels):
            different = sorted(set(table.labels) ^ set(first.labels))
            raise ValueError(f"{paths[0]} and {path} differ in the columns {listing(different)}")
        positions = {label: j for j, label in enumerate(table.labels)}
        blocks.append(table.take_columns([positions[label] for label in first.labels]).values)
    weights = None
    if any(table.weights is not None for table in tables):
        shares = [
            np.ones(len(t.values)) if t.weights is None else t.weights / t.weights.mean()
            for t in tables
        ]
        weights = np.concatenate(shares)
    return replace(first, values=np.vstack(blocks), weights=weights, points=None)


def _read_container(path: Path) -> Result:
    """A saved result, or the particles of a checkpoint, which has no model to constrain them."""
    if kind_of_container(path) != "checkpoint":
        return read_result(path)
    snapshot = Checkpoint.read(path).snapshot
    points, weights = snapshot["points"], snapshot["weights"].ravel()
    return Result(
        points, weights, {"unconstrained": points}, method="checkpoint", status="interrupted"
    )


def _read_file(path: Path, columns: Columns, given: TextFormat, finite: bool) -> Table:
    if kind_of_container(path):
        return as_table(str(path), _read_container(path), columns, finite=finite)
    if path.suffix.lower() == ".npz":
        return as_table(str(path), read_arrays(path, "NumPy archive"), columns, finite=finite)
    return read_table(path, columns, given, finite)


def load(
    path: PathLike | Sequence[PathLike],
    *,
    columns: Columns = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Result:
    """Reads what `Result.save` wrote, in this release or an earlier one, or any table of draws.

    Args:
        path: A file, or several with the same columns.
        columns: Names, variables, patterns such as "beta*", or positions. By default all but an
            index and diagnostics.
        separator, decimal, header: Of a text table, where the reader cannot tell.
    """
    paths = _as_paths(path)
    if not paths:
        raise TypeError(f"path must be a path or a list of paths, not {path!r}")
    if len(paths) == 1 and columns is None and kind_of_container(paths[0]):
        return _read_container(paths[0])
    given = TextFormat(separator=separator, decimal=decimal, header=header)
    table = read_files(paths, columns, given, finite=False)
    n, weights = len(table.values), table.weights
    weights = np.full(n, 1 / max(n, 1)) if weights is None else weights / weights.sum()
    draws = table.draws(table.values)
    return Result(table.values, weights, draws, method="file", first_index=table.first_index)
