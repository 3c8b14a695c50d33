"""The cells of a text table's rows, by Arrow.

Rows that are all alike go straight through its CSV reader. Others are split by its string
functions. One that does not fit is a repeated header, a footnote or an error to explain.
"""

import re
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from radonflow._arguments import Array
from radonflow._files.cmdstan import rows_before_draws
from radonflow._files.frames import matrix_of
from radonflow._files.layout import BLANK, COMMENT, HASHED, SPREADSHEET_ERROR, Layout, split
from radonflow._files.numbers import MISSING, as_arrow, as_numpy, looks_numeric, parse_numbers
from radonflow._table import Rows, warn_of_input

CELLS_AT_ONCE = 2**20
_NOT_FINITE = re.compile(r"[-+−]?(nan|inf|infinity|[\d.,]+[ed]\+?\d{3,})", re.IGNORECASE)
_FINAL_REMARK = re.compile(rb"#\s|[\r\n]")  # as CmdStan ends with
_BOUNDARY = "\x1f"  # ASCII's own separator of cells


class Wanted(NamedTuple):
    """Positions of columns, which may be in both lists."""

    numbers: list[int]
    texts: list[int]
    finite: list[int]  # those of `numbers` in which NaN and infinity are bad cells


class Cells(NamedTuple):
    values: Array
    texts: dict[int, Any]  # Arrow arrays


def read_cells(source: str, data: Any, layout: Layout, wanted: Wanted) -> Cells:
    return _read_regular(data, layout, wanted) or _read_irregular(source, data, layout, wanted)


def _read_regular(data: bytes, layout: Layout, wanted: Wanted) -> Cells | None:
    start, end = layout.first.offset, len(data)
    while (last := data.rfind(b"\n", start, end - 1) + 1) and _FINAL_REMARK.match(data, last):
        end = last
    is_irregular = layout.has_hashed_labels or rows_before_draws(layout.preamble) > 0
    if is_irregular or not wanted.numbers or data.find(b"#", start, end) >= 0:
        return None
    if not layout.separator.isascii() or layout.separator == layout.decimal:
        return None
    types = {str(j): pa.float64() for j in wanted.numbers} | {
        str(j): pa.string() for j in wanted.texts
    }
    # A thread of Arrow's that let go of a Python object while Python exits would abort it.
    body = pa.foreign_buffer(pa.py_buffer(data).address + start, end - start)
    try:
        table = pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(layout.width))),
                block_size=max(2**20, 64 * len(layout.first.text)),
            ),
            pyarrow.csv.ParseOptions(delimiter=layout.separator),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[],
                decimal_point=layout.decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    # An open quote takes in the lines that follow it.
    if data.find(b'"', start, end) >= 0 and len(table) != data.count(b"\n", start, end - 1) + 1:
        return None
    texts = {j: pc.utf8_trim_whitespace(table[str(j)].combine_chunks()) for j in wanted.texts}
    columns = []
    for j in wanted.numbers:
        if j in texts:
            values, are_numbers = parse_numbers(texts[j], layout.decimal)
            if not are_numbers.all():
                return None
        columns.append(as_arrow(values) if j in texts else table[str(j)])
    values = matrix_of(pa.table(columns, names=list(map(str, wanted.numbers))))
    return None if _not_finite(values, wanted).any() else Cells(values, texts)


def _not_finite(values: Array, wanted: Wanted) -> NDArray[np.bool_]:
    is_checked = np.isin(wanted.numbers, wanted.finite)
    return ~np.isfinite(values) & is_checked if wanted.finite else np.zeros(values.shape, bool)


def _matches(texts: Any, pattern: str) -> NDArray[np.bool_]:
    return as_numpy(pc.match_substring_regex(texts, pattern))


def _read_irregular(source: str, data: bytes, layout: Layout, wanted: Wanted) -> Cells:
    records, line_numbers = _records(data, layout)
    is_comment = _matches(records, COMMENT) & ~_matches(records, SPREADSHEET_ERROR)
    for i in np.flatnonzero(_matches(records, HASHED) & is_comment):
        is_comment[i] = _is_comment(source, records[i].as_py(), line_numbers[i], layout)
    places = np.flatnonzero(~is_comment & ~_matches(records, BLANK))
    rows = records.take(as_arrow(places))

    step = 1 + CELLS_AT_ONCE // layout.width
    parts = [_split_rows(rows[i : i + step], layout, wanted) for i in range(0, len(rows), step)]
    faults = np.concatenate([fault for _, fault in parts] or [np.empty(0, int)])
    is_draw = np.ones(len(rows), bool)
    is_draw[: rows_before_draws(layout.preamble)] = False
    suspects = np.flatnonzero(faults >= 0)
    for count, i in enumerate(suspects):
        cells = split(rows[i].as_py(), layout.separator)
        if "".join(cells[layout.width :]).startswith("#"):
            del cells[layout.width :]
        if cells == layout.header:  # files that were joined repeat it, and each has its warm-up
            above = records[places[i - 1] + 1 if i else 0 : places[i]].to_pylist()
            is_draw[i : i + 1 + rows_before_draws("\n".join(above))] = False
        elif is_draw[i] and (faults[i] < layout.width or len(cells) > layout.width):
            is_words = cells and not looks_numeric(cells[0]) and cells[0].lower() not in MISSING
            follows_draws = i > count and len(rows) - i == len(suspects) - count
            if cells and not (is_words and follows_draws and len(cells) != layout.width):
                fault = _explained(layout, cells, faults[i])
                raise ValueError(f"{source}, row {line_numbers[places[i]]}{fault}")
            is_draw[i] = False  # a footnote
    if not is_draw.any():
        has_warm_up = rows_before_draws(layout.preamble) > 0
        problem = "ends before its warm-up does" if has_warm_up else "has no rows of numbers"
        raise ValueError(f"{source} {problem}")
    kept = as_arrow(np.flatnonzero(is_draw))
    return Cells(
        np.concatenate([cells.values for cells, _ in parts])[is_draw],
        {
            j: pa.concat_arrays([cells.texts[j] for cells, _ in parts]).take(kept)
            for j in wanted.texts
        },
    )


def _records(data: bytes, layout: Layout) -> tuple[Any, Rows]:
    """The lines from the first draw on, joined where a quoted cell spans them, with numbers."""
    body = data[layout.first.offset :].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    body.decode()  # Arrow trusts that it is UTF-8
    ends = pa.py_buffer(np.array([0, len(body)], np.int64))
    text = pa.Array.from_buffers(pa.large_string(), 1, [None, ends, pa.py_buffer(body)])
    lines = pc.split_pattern(text, "\n").values
    starts = np.ones(len(lines), bool)
    if b'"' in body:
        odd = np.flatnonzero(as_numpy(pc.count_substring(lines, '"')) % 2)
        opens = re.compile(rf'(^|[^#].*{re.escape(layout.separator)})\s*"([^"]|"")*').fullmatch
        for first, last in pairwise(odd):
            if starts[first] and opens(lines[first].as_py()):
                starts[first + 1 : last + 1] = False
    firsts = np.flatnonzero(starts)
    if not starts.all():
        runs = pa.LargeListArray.from_arrays(as_arrow(np.append(firsts, len(lines))), lines)
        lines = pc.binary_join(runs, pa.scalar("\n", pa.large_string()))
    return lines, firsts + layout.first.number


def _is_comment(source: str, text: str, number: int, layout: Layout) -> bool:
    """Of a line that starts with #, as a row's label may."""
    cells = split(text, layout.separator)
    if len(cells) != layout.width or not any(map(looks_numeric, cells[1:])):
        return True
    if not layout.has_hashed_labels:
        warn_of_input(f"{source}, row {number} starts with #, and is left out as a comment")
    return not layout.has_hashed_labels


def _split_cells(rows: Any, separator: str) -> tuple[Any, Rows]:
    """Every cell, without its quotes and spaces, and where each row's begin."""
    has_quotes = pc.any(pc.match_substring(rows, '"')).as_py()
    mark = r"\s+" if separator == " " else rf"\x{{{ord(separator):x}}}"
    if separator == " ":
        rows = pc.utf8_trim_whitespace(rows)
    if has_quotes:
        cell = rf'(?s)( *"(?:[^"]|"")*" *?|.*?){mark}'
        ended = pc.utf8_replace_slice(rows, 2**62, 2**62, separator)
        marked = pc.replace_substring_regex(ended, cell, rf"\1{_BOUNDARY}")
        lists = pc.split_pattern(pc.utf8_slice_codeunits(marked, 0, -1), _BOUNDARY)
    else:
        lists = (
            pc.ascii_split_whitespace(rows)
            if separator == " "
            else pc.split_pattern(rows, separator)
        )
    cells = pc.utf8_trim_whitespace(lists.values)
    if has_quotes:
        inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
        is_quoted = pc.match_substring_regex(cells, '(?s)^".*"$')
        cells = pc.if_else(is_quoted, pc.utf8_trim_whitespace(inner), cells)
    return cells, as_numpy(lists.offsets).astype(np.int64)


def _split_rows(rows: Any, layout: Layout, wanted: Wanted) -> tuple[Cells, Rows]:
    """Also each row's first bad column: the width if it may be too long or a header, or else −1."""
    cells, offsets = _split_cells(rows, layout.separator)
    starts, lengths = offsets[:-1], np.diff(offsets)
    is_filled = np.append(0, np.cumsum(as_numpy(pc.binary_length(cells)) > 0))
    is_long = is_filled[offsets[1:]] > is_filled[starts + np.minimum(lengths, layout.width)]
    cells = pa.concat_arrays([cells, pc.utf8_slice_codeunits(cells[:1], 0, 0)])  # for missing ones

    def cells_in(columns: list[int]) -> Any:
        js = np.array(columns, np.int64)
        places = np.where(js < lengths[:, None], starts[:, None] + js, len(cells) - 1)
        return cells.take(as_arrow(places.ravel()))

    values, are_numbers = parse_numbers(cells_in(wanted.numbers), layout.decimal)
    values = values.reshape(len(rows), len(wanted.numbers))
    is_bad = ~are_numbers.reshape(values.shape) | _not_finite(values, wanted)
    faults = np.where(is_bad, np.array(wanted.numbers, int), layout.width).min(
        1, initial=layout.width
    )
    if layout.separator == " ":
        faults = np.minimum(faults, lengths)
    if layout.header:
        is_long |= as_numpy(pc.starts_with(cells_in([len(layout.header) - 1]), layout.header[-1]))
    texts = {j: cells_in([j]) for j in wanted.texts}
    return Cells(values, texts), np.where((faults < layout.width) | is_long, faults, -1)


def _explained(layout: Layout, cells: list[str], j: int) -> str:
    if len(cells) > layout.width:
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
