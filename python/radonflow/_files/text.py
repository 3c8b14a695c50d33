"""Text tables: CSV and its relatives."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

import numpy as np

from radonflow._arguments import Array
from radonflow._columns import Choice, Kind, assign_roles, is_diagnostic, kind_of, weights_from
from radonflow._files import chains
from radonflow._files.layout import FORMULA_START, Layout, TextFormat, find_layout, unescaped
from radonflow._files.numbers import as_arrow, looks_numeric, parse_numbers
from radonflow._table import Rows, Table, default_names

if TYPE_CHECKING:
    import pandas as pd

BYTES_TO_FIND_ENCODING = 2**23
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference
_PLAIN_NAME = re.compile(r"[^\W\d][\w.,:\[\]]*")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?|[-+]?\d+[eE][-+]?\d+")
_INTEGER = re.compile(r"0|-?[1-9]\d*", re.ASCII)


def read_text(path: Path, choice: Choice, given: TextFormat) -> Table:
    from radonflow._files.cells import Wanted, read_cells

    source, data = str(path), _read_as_utf8(path)
    layout = find_layout(source, data, given)
    if layout.names is None and given.header is None:
        layout = layout._replace(names=chains.names_beside(path, layout.width))
    if layout.names is None and not choice.needs_names:
        choice = replace(choice, columns=None)
    names = layout.names or default_names(layout.width)
    kinds = {
        j: kind_of(names[j], j == 0, cells, is_text=True)
        for j, cells in enumerate(zip(*layout.sample, strict=True))
        if not all(map(_FRACTION.fullmatch, cells[:2]))
    }
    numbers, words, weighing = assign_roles(source, names, kinds, choice)

    # Only what a float cannot give back is kept as text.
    whole = [j for j, name in enumerate(names) if j != weighing and not is_diagnostic(name)]
    floats = set(numbers).difference(kinds)
    has_rows = choice.keeps != "numbers" and "lp__" not in names and not floats.issuperset(whole)
    texts = sorted({*words, *(j for j in whole if has_rows and j not in floats)})
    read = numbers if weighing is None or weighing in numbers else [*numbers, weighing]
    values, cells = read_cells(source, data, layout, Wanted(read, texts, numbers * choice.finite))
    if count := chains.final_rows(data):
        values, cells = values[-count:], {j: column[-count:] for j, column in cells.items()}

    weights = None
    if weighing is not None:
        weights = weights_from(source, names[weighing], values[:, read.index(weighing)])
    values = np.ascontiguousarray(values[:, : len(numbers)])
    if layout.names is None and choice.columns is None and not words:
        table = Table(values, weights=weights)
        names = [f"x[{numbers.index(j)}]" if j in numbers else "" for j in range(layout.width)]
    else:
        table = Table.of_columns(values, names, numbers, weights)

    def rows_at(rows: Rows) -> "pd.DataFrame":
        import pandas as pd

        parsed = dict(zip(numbers, values[rows].T, strict=True))
        columns = [
            _typed(cells[j].take(rows), kinds.get(j, Kind.NUMBERS), layout)
            if j in cells
            else parsed[j]
            for j in whole
        ]
        frame = pd.DataFrame(dict(enumerate(columns)), index=pd.Index(rows))
        return frame.set_axis([names[j] for j in whole], axis=1)

    found = {names[j]: cells[j].to_pandas() for j in words}
    for name, column in found.items():
        if column.str.startswith("'").any():
            found[name] = column.map(unescaped)
    return replace(table, words=found, rows_at=rows_at if has_rows else None)


def _typed(cells: Any, kind: Kind, layout: Layout) -> Any:
    """Integers, booleans or floats where that changes no digit, and otherwise the text."""
    texts = cells.to_pylist()
    if kind is not Kind.WORDS and all(map(_INTEGER.fullmatch, texts)):
        integers = list(map(int, texts))
        return integers if max(map(abs, integers), default=0) < 2**63 else texts
    if set(texts) <= {"True", "False"}:
        return [text == "True" for text in texts]
    if kind is Kind.NUMBERS and not any(re.match(r"0\d|[tfTF]", text) for text in texts):
        values, are_numbers = parse_numbers(cells, layout.decimal)
        if are_numbers.all():
            return values
    return list(map(unescaped, texts))


def _read_as_utf8(path: Path) -> bytes:
    import charset_normalizer
    import pyarrow as pa

    data = path.read_bytes()
    if codec := codec_of(path):
        try:
            data = pa.input_stream(pa.py_buffer(data), compression=codec).read()
        except OSError as error:
            raise ValueError(f"{path} cannot be unpacked as {codec}: {error}") from None
    head = data[: max(data.find(b"\n", BYTES_TO_FIND_ENCODING), 0) or None]
    matches = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS, threshold=100)
    found = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if found is not None and found.encoding != "utf_8":
        data = data.decode(found.encoding).encode()
    if found is None or b"\0" in data[:4096]:
        raise ValueError(f"{path} is not a text table, .npy, .npz, Parquet or netCDF file")
    return data.removeprefix("\ufeff".encode())


def codec_of(path: Path) -> str | None:
    return {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(path.suffix.lower())


def _escaped(text: str) -> str:
    return f"'{text}" if FORMULA_START.match(text) else text


def _write_header(file: BinaryIO, names: Sequence[str], separator: str) -> None:
    header, escaped = io.StringIO(), list(map(_escaped, names))
    is_plain = all(_PLAIN_NAME.fullmatch(name) and not looks_numeric(name) for name in escaped)
    quoting: Literal[0, 1] = csv.QUOTE_MINIMAL if is_plain else csv.QUOTE_ALL
    csv.writer(header, delimiter=separator, quoting=quoting, lineterminator="\n").writerow(escaped)
    file.write(header.getvalue().encode())


def arrow_table(names: Sequence[str], values: Array) -> Any:
    import pyarrow as pa

    return pa.Table.from_arrays(list(map(as_arrow, np.ascontiguousarray(values.T))), list(names))


def write_text(
    file: BinaryIO, names: Sequence[str], values: Array, separator: str, under_header: str = ""
) -> None:
    """Each number has the fewest digits that give it back exactly."""
    import pyarrow.csv

    _write_header(file, names, separator)
    file.write(under_header.encode())
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator)
    pyarrow.csv.write_csv(arrow_table(names, values), file, options)


def write_frame_as_text(file: BinaryIO, frame: "pd.DataFrame", separator: str) -> None:
    def harmless(cell: Any) -> Any:
        return _escaped(cell) if isinstance(cell, str) and not looks_numeric(cell) else cell

    _write_header(file, list(map(str, frame.columns)), separator)
    safe = frame.set_axis(range(frame.shape[1]), axis=1)
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            safe[j] = np.array(list(map(harmless, safe[j])), object)
    file.write(safe.to_csv(sep=separator, header=False, index=False, lineterminator="\n").encode())
