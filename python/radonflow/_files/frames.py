"""Tables from other libraries' objects: data frames, Arrow, xarray and ArviZ."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from radonflow._arguments import Array, is_instance
from radonflow._arviz import annotations_of
from radonflow._columns import (
    Choice,
    Kind,
    assign_roles,
    chosen_from,
    kind_of,
    weights_from,
)
from radonflow._table import Rows, Table, listing, warn_of_input

if TYPE_CHECKING:
    import pandas as pd

SAMPLE_ROWS = 100


def from_frame(source: str, frame: "pd.DataFrame", choice: Choice) -> Table:
    keys: list[Any] = list(frame.columns)
    if len(set(keys)) < len(keys):
        raise ValueError(f"{source} has two columns of the same name")
    if "labels" in frame.columns.names:  # anesthetic's, for plots
        keys = list(frame.columns.get_level_values(0))
    is_unnamed = keys == list(range(len(keys)))
    if is_unnamed and not choice.needs_names:
        choice = replace(choice, columns=None)
    names = [f"x[{key}]" if is_unnamed else str(key) for key in keys]
    dtypes = list(frame.dtypes)
    kinds = {
        j: _kind_of(names[j], j == 0, frame.iloc[:, j])
        for j, dtype in enumerate(dtypes)
        if dtype.kind not in "bf"
    }
    numbers, words, weighing = assign_roles(source, names, kinds, choice)

    def numbers_in(positions: list[int]) -> Array:
        if all(isinstance(dtypes[j], np.dtype) and dtypes[j].kind in "biuf" for j in positions):
            some = frame if positions == list(range(len(keys))) else frame.iloc[:, positions]
            return np.ascontiguousarray(some.to_numpy(np.float64))
        return np.column_stack([_numbers(source, names[j], frame.iloc[:, j]) for j in positions])

    weights = None
    if weighing is not None:
        weights = weights_from(source, names[weighing], numbers_in([weighing])[:, 0])
    elif "weights" in frame.index.names:  # where anesthetic keeps them
        weights = weights_from(
            source, "weights", np.asarray(frame.index.get_level_values("weights"))
        )
    # Weights that the reader knows by their name would weigh the chosen rows a second time.
    whole = [j for j in range(len(keys)) if j != weighing or choice.weights is not None]
    return replace(
        Table.of_columns(numbers_in(numbers), names, numbers, weights),
        words={names[j]: frame.iloc[:, j] for j in words},
        rows_at=lambda rows: frame.iloc[rows].iloc[:, whole],
        index=frame.index,
    )


def _kind_of(name: str, is_first: bool, column: "pd.Series[Any]") -> Kind:
    dtype = column.dtype
    if dtype.kind in "mM" or str(dtype).startswith(("period", "interval")):
        return Kind.DATES
    filled = column.dropna()
    cells = filled.iloc[:SAMPLE_ROWS].tolist()
    if dtype.kind in "iu" and len(filled):
        cells += list({int(filled.min()), int(filled.max())}.difference(cells))
    kind = kind_of(name, is_first, [str(cell).strip() for cell in cells], is_text=False)
    if str(dtype) == "category" and (kind is not Kind.NUMBERS or not _are_numbers(cells)):
        return Kind.WORDS
    return kind


def _are_numbers(cells: list[Any]) -> bool:
    return all(isinstance(cell, int | float) for cell in cells)


def _numbers(source: str, name: str, column: "pd.Series[Any]") -> Array:
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    values = np.empty(len(column))
    for row, cell in enumerate(column):
        try:
            values[row] = float(cell)
        except (TypeError, ValueError):
            raise ValueError(
                f"{source} has {cell!r} in row {row} (counting from 0), column '{name}', "
                "which is not a number. Mend it, or choose other columns"
            ) from None
    return values


def from_arrow(source: str, arrow: Any, choice: Choice) -> Table:
    """Whatever pandas would make of it."""
    is_plain = not arrow.schema.pandas_metadata and set(map(str, arrow.schema.types)) == {"double"}
    if is_plain and len(arrow):  # this needs no pandas
        everything = range(arrow.num_columns)
        table = Table.of_columns(matrix_of(arrow), arrow.column_names, everything, None)
        return chosen_from(source, table, choice)
    return from_frame(source, arrow.to_pandas(integer_object_nulls=True), choice)


def matrix_of(arrow: Any) -> Array:
    """Of an Arrow table of doubles."""
    values, batches = np.empty(arrow.shape), list(filter(len, arrow.to_batches()))

    def copy(batch: Any, end: int) -> None:
        values[end - len(batch) : end] = batch.to_tensor(null_to_nan=True)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        each: Any = pool.map if len(batches) > 8 else map
        list(each(copy, batches, accumulate(map(len, batches))))
    return values


def joined_rows(parts: list[Table]) -> Callable[[Rows], "pd.DataFrame"]:
    """Gives the rows of one table after those of another, with their positions as the index."""
    ends = np.cumsum([len(part.values) for part in parts])

    def rows_at(rows: Rows) -> "pd.DataFrame":
        import pandas as pd

        owners = np.searchsorted(ends, rows, side="right")
        frames = [
            parts[k].frame_at(rows[owners == k] - (ends[k] - len(parts[k].values)))
            for k in np.unique(owners)
        ]
        joined: pd.DataFrame = pd.concat(frames).iloc[np.argsort(np.argsort(owners, kind="stable"))]
        return joined if any(joined.index.names) else joined.set_axis(pd.Index(rows))

    return rows_at


def from_xarray(source: str, data: Any) -> Table:
    """From a variable, a Dataset or ArviZ's groups. Rows run through one chain after another."""
    if is_instance(data, "xarray", "DataArray"):
        if {"chain", "draw", "sample"}.isdisjoint(data.dims) and data.ndim in (1, 2):
            data = data.rename({data.dims[0]: "sample"})
        data = data.to_dataset(name="x" if data.name is None else data.name)
    elif is_instance(data, "xarray", "DataTree") and "posterior" not in data.children:
        data = data.to_dataset()
    elif not is_instance(data, "xarray", "Dataset") and "posterior" not in data:
        raise ValueError(f"{source} has no posterior group. Pass the group to use")
    dataset = data if is_instance(data, "xarray", "Dataset") else data["posterior"]
    rows = [dim for dim in ("chain", "draw") if dim in dataset.dims] or ["sample"]
    if rows[0] not in dataset.dims:
        raise ValueError(f"{source} has no dimension named chain, draw or sample")
    draws, starts = {}, set()
    for name, variable in dataset.data_vars.items():
        if set(rows) <= set(variable.dims):
            ordered = variable.transpose(*rows, ...)
            shape = ordered.shape
            draws[name] = ordered.values.reshape(math.prod(shape[: len(rows)]), *shape[len(rows) :])
            own = [dim for dim in ordered.dims[len(rows) :] if dataset.sizes[dim]]
            starts |= {str(dataset[dim].values[0]) for dim in own}
    if others := [str(name) for name in dataset.data_vars if name not in draws]:
        warn_of_input(
            f"{source}: {listing(others)} does not vary by {' and '.join(rows)}: left out"
        )
    table = Table.of_draws(draws, first_index=int(starts == {"1"}))
    return replace(table, annotations=annotations_of(data))
