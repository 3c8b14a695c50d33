"""Text tables: CSV and its relatives.

The core reads and writes the rows. Here the lines that it refuses are passed over, if they are a
repeated header or a footnote, or else explained.
"""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from radonflow import _core
from radonflow._arguments import Array
from radonflow._files.cmdstan import rows_before_draws
from radonflow._files.layout import FORMULA_START, Bytes, Layout, TextFormat, find_layout, split
from radonflow._files.numbers import MISSING, looks_numeric
from radonflow._table import (
    WEIGHT_COLUMNS,
    Columns,
    Table,
    choose_columns,
    default_names,
    weights_from,
)

NUMBERS_PER_WRITE = 2**15
_PLAIN_NAME = re.compile(r"[^\W\d][\w.,:\[\]]*")
_NOT_FINITE = re.compile(r"[-+−]?(nan|inf|infinity|[\d.,]+[ed]\+?\d{3,})", re.IGNORECASE)


def read_text(path: Path, columns: Columns, given: TextFormat, finite: bool) -> Table:
    """With `finite`, NaN and infinity are bad cells."""
    source, data = str(path), _read_as_utf8(path)
    text = _core.TextTable(data)
    layout = find_layout(source, data, text, given)
    first = layout.first + rows_before_draws(layout.preamble)
    if first >= len(text):
        raise ValueError(f"{source} ends before its warm-up does")

    names = layout.names or default_names(layout.width)
    chosen = choose_columns(source, names, columns, layout.samples)
    weighing = [j for j, name in enumerate(names) if name in WEIGHT_COLUMNS and j not in chosen][:1]
    format = _core.RowFormat(
        layout.separator, layout.decimal, layout.width, chosen + weighing, finite
    )
    values = np.empty((len(text) - first, len(chosen) + len(weighing)))
    rows, refusals = text.read(first, format, values)
    _raise_for_bad_rows(source, text, layout, refusals, has_draws=rows > 0)

    weights = weights_from(source, names[weighing[0]], values[:rows, -1]) if weighing else None
    values = np.ascontiguousarray(values[:rows, : len(chosen)])
    if layout.names is None and columns is None:
        return Table(values, weights=weights)
    return Table.of_columns(values, names, chosen, weights)


def _read_as_utf8(path: Path) -> Bytes:
    from bs4.dammit import UnicodeDammit

    data = path.read_bytes()
    if codec := codec_of(path):
        import pyarrow

        data = pyarrow.input_stream(pyarrow.py_buffer(data), compression=codec).read()
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text[:4096]:
        raise ValueError(f"{path} is not a text table, .npy, .npz, Parquet or netCDF file")
    return _core.utf8_of(text)


def codec_of(path: Path) -> str | None:
    return {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(path.suffix.lower())


def _raise_for_bad_rows(
    source: str,
    text: _core.TextTable,
    layout: Layout,
    refusals: list[tuple[int, int]],
    has_draws: bool,
) -> None:
    for count, (position, column) in enumerate(refusals):
        cells = split(text.text_of(position), layout.separator)
        if "".join(cells[layout.width :]).startswith("#"):
            del cells[layout.width :]
        if not cells or cells == layout.names:  # files that were joined repeat their header
            continue
        is_words = not looks_numeric(cells[0]) and cells[0].lower() not in MISSING
        follows_draws = has_draws and len(text) - position == len(refusals) - count
        if not (is_words and follows_draws and len(cells) != layout.width):  # nor a footnote
            raise ValueError(
                f"{source}, row {text.number_of(position)}{_fault(layout, cells, column)}"
            )
    if not has_draws:
        raise ValueError(f"{source} has no rows of numbers")


def _fault(layout: Layout, cells: list[str], j: int) -> str:
    if max(len(cells), j + 1) > layout.width:
        return f" has {len(cells)} cells, but the other rows have {layout.width}"
    if len(cells) < layout.width and layout.separator == " ":
        return f" has only {len(cells)} of the {layout.width} cells"
    cell = cells[j] if j < len(cells) else ""
    if not cell:
        problem = "the cell is empty"
    elif _NOT_FINITE.fullmatch(cell):
        problem = f"'{cell}' is not finite"
    else:
        mark = f" with the decimal mark '{layout.decimal}'" if looks_numeric(cell) else ""
        problem = f"'{cell[:40]}' is not a number{mark}"
    name = f" ('{layout.names[j]}')" if layout.names else ""
    return (
        f", column {j + 1}{name}: {problem}. Mend it, or choose other columns with "
        "--columns (columns= in Python)"
    )


def write_text(file: BinaryIO, names: Sequence[str], values: Array, separator: str) -> None:
    """Each number has the fewest digits that give it back exactly."""
    header = io.StringIO()
    escaped = [f"'{name}" if FORMULA_START.match(name) else name for name in names]
    is_plain = all(_PLAIN_NAME.fullmatch(name) and not looks_numeric(name) for name in escaped)
    quoting: Literal[0, 1] = csv.QUOTE_MINIMAL if is_plain else csv.QUOTE_ALL
    csv.writer(header, delimiter=separator, quoting=quoting, lineterminator="\n").writerow(escaped)
    file.write(header.getvalue().encode())
    rows = 1 + NUMBERS_PER_WRITE // len(names)
    for first in range(0, len(values), rows):
        file.write(_core.format_rows(np.ascontiguousarray(values[first : first + rows]), separator))
