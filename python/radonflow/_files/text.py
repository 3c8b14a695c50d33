"""Text tables: CSV and its relatives.

Arrow reads a regular body at full speed. A body that it refuses is read in pieces, and a piece that
it still refuses row by row, which copes with untidy cells and names the place of a bad one.
"""

import csv
import io
import math
import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
import pyarrow as pa
import pyarrow.csv

from radonflow._arguments import Array
from radonflow._files.cmdstan import is_cmdstan, rows_before_draws
from radonflow._files.layout import (
    FORMULA_START,
    Layout,
    Line,
    TextFormat,
    content_lines,
    find_layout,
    split,
)
from radonflow._files.numbers import MISSING, looks_numeric, parse_number
from radonflow._table import (
    WEIGHT_COLUMNS,
    Columns,
    Table,
    choose_columns,
    default_names,
    weights_from,
)

PIECE_BYTES = 2**17
PIECE_BYTES_PER_COLUMN = 1000  # each call to Arrow has a cost for each column
_PLAIN_NAME = re.compile(r"[^\W\d][\w.,:\[\]]*")


def read_text(path: Path, columns: Columns, given: TextFormat, finite: bool) -> Table:
    source, data = str(path), _read_as_utf8(path)
    layout = find_layout(source, data, given)
    comments = data[: layout.first.offset].decode()
    if skipped := rows_before_draws(comments):
        lines = content_lines(data, layout.first.number, layout.first.offset)
        first = next(islice(lines, skipped, None), None)
        if first is None:
            raise ValueError(f"{source} ends before its warm-up does")
        layout = replace(layout, first=first)

    names = layout.names or default_names(layout.width)
    chosen = choose_columns(source, names, columns, layout.samples)
    weighing = [j for j, name in enumerate(names) if name in WEIGHT_COLUMNS and j not in chosen][:1]
    values = _Body(source, layout, chosen + weighing, finite).read(data)

    weights = weights_from(source, names[weighing[0]], values[:, -1]) if weighing else None
    values = np.ascontiguousarray(values[:, : len(chosen)])
    if layout.names is None and columns is None:
        return Table(values, weights=weights)
    table = Table.named(values, [names[j] or f"x[{j}]" for j in chosen], weights)
    return replace(table, has_arrays=is_cmdstan(names))


def _read_as_utf8(path: Path) -> bytes:
    """With \\n at the end of each line. Arrow unpacks .gz and the like."""
    with path.open("rb") as file:
        data: bytes = file.read()
    if codec := {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(path.suffix.lower()):
        data = pa.input_stream(pa.py_buffer(data), compression=codec).read()
    if not data.isascii():
        from bs4.dammit import UnicodeDammit

        data = (
            UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
        ).encode()
    if b"\0" in data[:4096]:
        raise ValueError(f"{path} is not a text table, .npy, .npz, Parquet or netCDF file")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


@dataclass(frozen=True)
class _Body:
    """Reads the chosen columns. With `finite`, NaN and infinity are bad cells."""

    source: str
    layout: Layout
    chosen: list[int]
    finite: bool

    def read(self, data: bytes) -> Array:
        start, number = self.layout.first.offset, self.layout.first.number
        if (values := self._with_arrow(data, start)) is not None:
            return values
        blocks = []
        size = max(PIECE_BYTES, PIECE_BYTES_PER_COLUMN * self.layout.width)
        while start < len(data):
            end = data.find(b"\n", start + size, max(0, len(data) - size)) + 1 or len(data)
            piece = data[start:end]
            values = self._with_arrow(piece)
            if values is None:
                values = self._with_arrow(self._tidied(piece))
            if values is None:
                values = self._row_by_row(content_lines(piece, number), is_last=end == len(data))
            blocks.append(values)
            start, number = end, number + piece.count(b"\n")
        return np.concatenate(blocks)

    def _with_arrow(self, data: bytes, start: int = 0) -> Array | None:
        keys = [str(j) for j in range(self.layout.width)]
        wanted = [keys[j] for j in self.chosen]
        options = (
            pyarrow.csv.ReadOptions(column_names=keys, block_size=max(2**20, 4096 * len(keys))),
            pyarrow.csv.ParseOptions(delimiter=self.layout.separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.float64()),
                include_columns=wanted,
                decimal_point=self.layout.decimal,
                null_values=[],
            ),
        )
        try:
            parts = [
                pyarrow.csv.read_csv(pa.py_buffer(part), *options)
                for part in _between_comments(data, start)
            ]
        except ValueError:
            return None
        values = np.empty((sum(part.num_rows for part in parts), len(wanted)))
        row = 0
        for batch in (batch for part in parts for batch in part.to_batches() if batch.num_rows):
            values[row : row + batch.num_rows] = batch.to_tensor(row_major=True)
            row += batch.num_rows
        return None if self.finite and not np.isfinite(values).all() else values

    def _tidied(self, piece: bytes) -> bytes:
        """Without the spaces that align columns, or separators at the ends of rows."""
        if self.layout.separator == " ":
            return b"\n".join(b" ".join(line.split()) for line in piece.split(b"\n"))
        trailing = self.layout.separator.encode() + b" "
        return b"\n".join(line.rstrip(trailing) for line in piece.split(b"\n"))

    def _row_by_row(self, lines: Iterable[Line], is_last: bool) -> Array:
        layout = self.layout
        values = array("d")
        note = None  # a line of words is a footnote if no draw follows it
        for line in lines:
            cells = split(line.text, layout.separator)
            if len(cells) > layout.width and "#" in line.text:
                cells = split(line.text.partition("#")[0], layout.separator)
            if not cells or cells == layout.names:  # files that were joined repeat their header
                continue
            try:
                row = self._parse(cells)
            except ValueError as problem:
                error = ValueError(f"{self.source}, row {line.number}{problem}")
                is_words = not looks_numeric(cells[0]) and cells[0].lower() not in MISSING
                if not (is_last and values and is_words) or len(cells) == layout.width:
                    raise note or error from None
                note = note or error
                continue
            if note:
                raise note
            values.extend(row)
        return np.array(values).reshape(-1, len(self.chosen))

    def _parse(self, cells: list[str]) -> list[float]:
        layout = self.layout
        if len(cells) > layout.width:
            raise ValueError(f" has {len(cells)} cells, but the other rows have {layout.width}")
        if len(cells) < layout.width and layout.separator == " ":
            raise ValueError(f" has only {len(cells)} of the {layout.width} cells")
        row = []
        for j in self.chosen:
            cell = cells[j] if j < len(cells) else ""
            try:
                value = parse_number(cell, layout.decimal)
                if math.isfinite(value) or not self.finite:
                    row.append(value)
                    continue
                problem = f"'{cell}' is not finite"
            except ValueError:
                problem = f"'{cell[:40]}' is not a number" if cell else "the cell is empty"
                if looks_numeric(cell):
                    problem += f" with the decimal mark '{layout.decimal}'"
            name = f" ('{layout.names[j]}')" if layout.names else ""
            raise ValueError(
                f", column {j + 1}{name}: {problem}. Mend it, or choose other columns with "
                "--columns (columns= in Python)"
            )
        return row


def _between_comments(data: bytes, start: int) -> list[memoryview]:
    stretches = []
    while start < len(data):
        mark = data.find(b"#", start)
        end = len(data) if mark < 0 else mark
        if mark >= 0 and (
            data[mark - 1 : mark].strip(b"\n") or data[mark + 1 : mark + 2].isupper()
        ):
            raise ValueError("this may be a cell, such as #N/A")
        if end > start:
            stretches.append(memoryview(data)[start:end])
        start = data.find(b"\n", end) + 1 or len(data)
    return stretches


def write_text(file: BinaryIO, names: Sequence[str], values: Array, separator: str) -> None:
    """Each number has the fewest digits that give it back exactly."""
    header = io.StringIO()
    escaped = [f"'{name}" if FORMULA_START.match(name) else name for name in names]
    is_plain = all(_PLAIN_NAME.fullmatch(name) and not looks_numeric(name) for name in escaped)
    quoting: Literal[0, 1] = csv.QUOTE_MINIMAL if is_plain else csv.QUOTE_ALL
    csv.writer(header, delimiter=separator, quoting=quoting, lineterminator="\n").writerow(escaped)
    file.write(header.getvalue().encode())
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator)
    pyarrow.csv.write_csv(as_arrow(names, values), file, options)


def as_arrow(names: Sequence[str], values: Array) -> pa.Table:
    # from_buffers, unlike pyarrow.array, does not spend a third of a second importing pandas.
    columns = [
        pa.Array.from_buffers(pa.float64(), len(column), [None, pa.py_buffer(column)])
        for column in np.ascontiguousarray(values.T)
    ]
    return pa.Table.from_arrays(columns, names=list(names))
