"""Tables from and to other libraries' objects: data frames, xarray and ArviZ."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from radonflow._arguments import Array
from radonflow._table import (
    WEIGHT_COLUMNS,
    Columns,
    Table,
    choose_columns,
    is_index_name,
    weights_from,
)


def from_frame(source: str, frame: Any, columns: Columns) -> Table:
    """From a data frame of pandas or Polars, or anything else with `columns` and indexing."""
    keys = list(frame.columns)
    if len(set(keys)) < len(keys):
        raise ValueError(f"{source} has two columns of the same name")
    if set(getattr(frame, "dtypes", ())) == {np.dtype(np.float64)}:  # pandas is slow to index
        return _from_columns(source, keys, np.asarray(frame).T, columns)
    return _from_columns(source, keys, [np.asarray(frame[key]) for key in keys], columns)


def from_arrow(source: str, arrow: Any, columns: Columns) -> Table:
    """Leaves out the index of a data frame that the table was made from, as pandas would."""
    notes = arrow.schema.pandas_metadata or {}
    arrow = arrow.drop_columns(
        [key for key in notes.get("index_columns", ()) if isinstance(key, str)]
    )
    are_numbers = [level["numpy_type"] for level in notes.get("column_indexes", ())] == ["int64"]
    keys = [int(name) if are_numbers else name for name in arrow.column_names]
    if len(arrow) and set(map(str, set(arrow.schema.types))) == {"double"}:  # this needs no pandas
        blocks = [batch.to_tensor(null_to_nan=True) for batch in arrow.to_batches() if len(batch)]
        return _from_columns(source, keys, np.vstack(blocks).T, columns)
    return _from_columns(source, keys, [column.to_numpy() for column in arrow.columns], columns)


def _from_columns(
    source: str, keys: list[Any], series: list[NDArray[Any]] | Array, columns: Columns
) -> Table:
    """`series` has an entry or a row for each column."""
    is_unnamed = keys == list(range(len(keys)))
    names = [f"x[{key}]" if is_unnamed else str(key) for key in keys]
    samples = {
        j: list(cells[:100])
        for j, cells in enumerate(series)
        if cells.dtype.kind not in "biuf" or (j == 0 and is_index_name(names[0]))
    }
    chosen = choose_columns(source, names, columns, samples)

    def numbers(j: int) -> Array:
        cells = series[j]
        if cells.dtype.kind in "biuf":
            return cells
        for row, cell in enumerate(cells):
            try:
                if cells.dtype.kind not in "OU":
                    raise TypeError
                float(cell)
            except (TypeError, ValueError):
                raise ValueError(
                    f"{source} has {cell!r} in row {row} (counting from 0), column '{names[j]}', "
                    "which is not a number. Mend it, or choose other columns"
                ) from None
        return cells.astype(np.float64)

    is_whole = isinstance(series, np.ndarray) and chosen == list(range(len(series)))
    picked = series if is_whole else [numbers(j) for j in chosen]
    values = np.ascontiguousarray(np.asarray(picked, dtype=np.float64).T)
    weighing = next((j for j, name in enumerate(names) if name in WEIGHT_COLUMNS), None)
    weights = None if weighing is None else weights_from(source, names[weighing], numbers(weighing))
    return Table.of_columns(values, names, chosen, weights)


def from_dataset(source: str, dataset: Any) -> Table:
    """From an xarray Dataset of variables (chain, draw, ...), one chain after another."""
    rows = [dim for dim in ("chain", "draw", "sample") if dim in dataset.dims]
    if not rows:
        raise ValueError(f"{source} has no dimension named chain, draw or sample")
    draws, starts = {}, set()
    for name, variable in dataset.data_vars.items():
        if set(rows) <= set(variable.dims):
            ordered = variable.transpose(*rows, ...)
            shape = ordered.shape
            draws[name] = ordered.values.reshape(np.prod(shape[: len(rows)]), *shape[len(rows) :])
            starts |= {
                str(dataset[dim].values[0])
                for dim in ordered.dims[len(rows) :]
                if dataset.sizes[dim]
            }
    return Table.of_draws(draws, first_index=int(starts == {"1"}))
