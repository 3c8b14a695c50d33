"""Reads and writes tables in the format that a path's suffix names."""

import csv
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from radonflow._arguments import as_points, require_packages
from radonflow._arviz import to_netcdf
from radonflow._files import cmdstan
from radonflow._files.frames import from_arrow, from_dataset
from radonflow._files.layout import TextFormat
from radonflow._files.storage import replacing
from radonflow._files.text import codec_of, read_text, write_text
from radonflow._labels import gather
from radonflow._table import WEIGHT_COLUMNS, Columns, Table

FORMAT_OF_SUFFIX = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".txt": "txt",
    ".npy": "npy",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".nc": "netcdf",
}
TABLE_FORMATS = ("csv", "tsv", "txt", "cmdstan", "npy", "parquet", "netcdf")
SEPARATORS = {"csv": ",", "tsv": "\t", "txt": " "}
FORMATS_WITH_WEIGHTS = (*SEPARATORS, "parquet")
WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
# A file with one of these would be taken for what it is not.
FOREIGN_SUFFIXES = (
    *WORKBOOK_SUFFIXES,
    ".json",
    ".h5",
    ".feather",
    ".mat",
    ".rds",
    ".png",
    ".pdf",
    ".svg",
)
STANDARD_OUTPUT = Path("-")


def format_of(path: Path) -> str | None:
    """The format that a path's suffix names, if any. Text may be packed, as in .csv.gz."""
    if codec_of(path):
        inner = format_of(path.with_suffix(""))
        return inner if inner in SEPARATORS else None
    return FORMAT_OF_SUFFIX.get(path.suffix.lower())


def read_table(path: Path, columns: Columns, given: TextFormat, finite: bool) -> Table:
    """With `finite`, NaN and infinity are bad cells."""
    source, format = str(path), format_of(path)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise ValueError(f"{path} is a workbook. Save its sheet as CSV")
    if format not in ("npy", "parquet", "netcdf"):
        try:
            return read_text(path, columns, given, finite)
        except csv.Error as error:
            raise ValueError(f"{path} cannot be read as a table: {error}") from None

    if format == "netcdf":
        require_format(format)
    with path.open("rb") as file, _as_damage(path, format):
        content = _READERS[format](file)
    if format == "netcdf":
        table = from_dataset(source, content).select(source, columns)
    elif format == "parquet":
        table = from_arrow(source, content, columns)
    elif content.dtype.names:
        table = Table.of_draws({key: content[key] for key in content.dtype.names})
        table = table.select(source, columns)
    else:
        table = Table(as_points(source, content)).select(source, columns)
    if finite:
        table.require_finite(source)
    return table


@contextmanager
def _as_damage(path: Path, format: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each library has its own kinds of error for a damaged file
        raise ValueError(f"{path} cannot be read as {format}: {error}") from None


def _read_parquet(file: BinaryIO) -> object:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(file).read()


def _read_netcdf(file: BinaryIO) -> object:
    import xarray as xr

    with xr.open_dataset(file, engine="h5netcdf", group="posterior") as posterior:
        return posterior.load()


_READERS: dict[str, Callable[[BinaryIO], Any]] = {
    "npy": np.lib.format.read_array,
    "parquet": _read_parquet,
    "netcdf": _read_netcdf,
}


def require_format(format: str, has_weights: bool = False) -> None:
    """Raises now whatever would stop `write_table` from using this format."""
    if format not in TABLE_FORMATS:
        raise ValueError(f"format must be result, {', '.join(TABLE_FORMATS)}; not {format!r}")
    if has_weights and format not in FORMATS_WITH_WEIGHTS:
        raise ValueError(
            f"the {format} format cannot hold unequal weights. Use .csv, .parquet or .npz"
        )
    if format == "netcdf":
        require_packages("netCDF", "arviz", "xarray", "h5netcdf", "h5py")


def write_table(path: Path, table: Table, format: str) -> None:
    require_format(format, table.weights is not None)
    if codec_of(path) and format not in (*SEPARATORS, "cmdstan"):
        raise ValueError(f"only text can be packed as {path.suffix}, and {format} is not text")
    if table.weights is not None:
        values = np.column_stack([table.values, table.weights])
        table = replace(table, values=values, names=(*table.labels, WEIGHT_COLUMNS[0]))
    if path == STANDARD_OUTPUT:
        _write(sys.stdout.buffer, table, format)
        return
    with replacing(path) as scratch, _opened(scratch, codec_of(path)) as file:
        _write(file, table, format)
    if format == "cmdstan" and path.is_file():
        cmdstan.write_config(path, len(table.values))


def _opened(path: Path, codec: str | None) -> Any:
    if codec is None:
        return path.open("wb")
    import pyarrow

    return pyarrow.output_stream(path, compression=codec)


def _write(file: BinaryIO, table: Table, format: str) -> None:
    if format == "npy":
        np.save(file, table.values)
        return
    if format == "netcdf":
        draws = gather(table.labels, table.values, table.first_index)
        file.write(to_netcdf(draws, table.first_index, table.annotations))
        return
    if format == "parquet":
        _write_parquet(file, table)
    elif format == "cmdstan":
        settings, names, rows = cmdstan.as_cmdstan(table)
        file.write(settings.encode())
        write_text(file, names, rows, ",")
        file.write(cmdstan.TIMES.encode())
    else:
        write_text(file, table.labels, table.values, SEPARATORS[format])


def _write_parquet(file: BinaryIO, table: Table) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    # from_buffers, unlike pyarrow.array, does not spend a third of a second importing pandas.
    columns = [
        pa.Array.from_buffers(pa.float64(), len(column), [None, pa.py_buffer(column)])
        for column in np.ascontiguousarray(table.values.T)
    ]
    # Draws seldom repeat, so a dictionary of their values would only cost time.
    arrow = pa.Table.from_arrays(columns, names=list(table.labels))
    pyarrow.parquet.write_table(arrow, file, use_dictionary=False)
