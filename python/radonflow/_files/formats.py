"""Reads and writes tables in the format that a path's suffix names."""

import csv
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from radonflow._arguments import as_points, require_packages
from radonflow._arviz import accuracy_of, to_netcdf
from radonflow._columns import WEIGHT_COLUMNS, Choice, chosen_from
from radonflow._files import cmdstan
from radonflow._files.frames import from_arrow, from_xarray
from radonflow._files.layout import TextFormat
from radonflow._files.storage import naming, replacing
from radonflow._files.text import arrow_table, codec_of, read_text, write_frame_as_text, write_text
from radonflow._labels import gather
from radonflow._table import Table, listing, warn_if_rounded, warn_of_input

if TYPE_CHECKING:
    import pandas as pd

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


def read_table(path: Path, choice: Choice, given: TextFormat) -> Table:
    source, format = str(path), format_of(path)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise ValueError(f"{path} is a workbook. Save its sheet as CSV")
    if format not in ("npy", "parquet", "netcdf"):
        try:
            return read_text(path, choice, given)
        except UnicodeDecodeError:
            raise ValueError(f"{path} does not keep to one encoding. Save it as UTF-8") from None
        except csv.Error as error:
            raise ValueError(f"{path} cannot be read as a table: {error}") from None

    if format == "netcdf":
        require_format(format)
    with path.open("rb") as file, _as_damage(path, format):
        content = _READERS[format](file)
    if format == "netcdf":
        table = chosen_from(source, from_xarray(source, content), choice)
        table = replace(table, accuracy=accuracy_of(content))
    elif format == "parquet":
        table = from_arrow(source, content, choice)
    elif content.dtype.names:
        fields = {key: content[key] for key in content.dtype.names}
        table = chosen_from(source, Table.of_draws(fields), choice)
    else:
        warn_if_rounded(source, content)
        table = chosen_from(source, Table(as_points(source, content)), choice)
    if choice.finite:
        table.require_finite(source)
    return table


@contextmanager
def _as_damage(path: Path, format: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # each library has its own kinds of error for a damaged file
        raise ValueError(f"{path} cannot be read as {format}: {error}") from None


def _read_parquet(file: BinaryIO) -> object:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(file).read()


def _read_netcdf(file: BinaryIO) -> object:
    import xarray as xr

    with xr.open_datatree(file, engine="h5netcdf") as tree:
        return tree.load()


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


def write_table(path: Path, table: Table, format: str, frame: "pd.DataFrame | None" = None) -> None:
    """Writes `frame`, which has the table's rows and more, where the format can hold it."""
    require_format(format, table.weights is not None)
    if codec_of(path) and format not in (*SEPARATORS, "cmdstan"):
        raise ValueError(f"only text can be packed as {path.suffix}, and {format} is not text")
    if frame is not None and format not in FORMATS_WITH_WEIGHTS:
        known = {*table.labels, *range(len(table.labels))}
        if lost := [str(key) for key in frame if key not in known and str(key) not in known]:
            warn_of_input(f"the {format} format holds only the draws, and not {listing(lost)}")
        frame = None
    if table.weights is not None:
        values = np.column_stack([table.values, table.weights])
        table = replace(table, values=values, names=(*table.labels, WEIGHT_COLUMNS[0]))
    if path == STANDARD_OUTPUT:
        with naming("standard output"):
            _write(sys.stdout.buffer, table, format, frame)
            sys.stdout.buffer.flush()
        return
    with replacing(path) as scratch, _opened(scratch, codec_of(path)) as file:
        _write(file, table, format, frame)
    if format == "cmdstan" and path.is_file():
        cmdstan.write_config(path, len(table.values))


def _opened(path: Path, codec: str | None) -> Any:
    if codec is None:
        return path.open("wb")
    import pyarrow

    return pyarrow.output_stream(path, compression=codec)


def _write(file: BinaryIO, table: Table, format: str, frame: "pd.DataFrame | None") -> None:
    if frame is not None and format == "parquet":
        file.write(as_parquet(frame))
        return
    if frame is not None:
        write_frame_as_text(file, frame, SEPARATORS[format])
        return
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
        write_text(file, names, rows, ",", cmdstan.ADAPTATION)
        file.write(cmdstan.TIMES.encode())
    else:
        write_text(file, table.labels, table.values, SEPARATORS[format])


def _write_parquet(file: BinaryIO, table: Table) -> None:
    import pyarrow.parquet

    # Draws seldom repeat, so a dictionary of their values would only cost time.
    pyarrow.parquet.write_table(arrow_table(table.labels, table.values), file, use_dictionary=False)


def as_parquet(frame: "pd.DataFrame") -> bytes:
    """A column of objects that Parquet cannot hold becomes text."""
    import pyarrow

    storable = frame.copy()
    for j in np.flatnonzero(frame.dtypes == np.dtype(object)).tolist():
        try:
            pyarrow.array(frame.iloc[:, j])
        except (pyarrow.ArrowException, OverflowError):
            warn_of_input(f"column '{frame.columns[j]}' is stored as text")
            storable.isetitem(j, frame.iloc[:, j].map(str).to_numpy())
    return storable.to_parquet()
