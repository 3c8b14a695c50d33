"""Numbers as programs, people and spreadsheets spell them. Arrow reads their values."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radonflow._arguments import Array

MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-", "."}

_NUMBER = re.compile(
    r"[-+−]?([.,]?\d[\d.,'’\s]*([ed][-+−]?\d+)?|nan|inf|infinity)|true|false", re.I
)
_GROUPED = {
    decimal: rf"[-+]?[1-9]\d{{0,2}}([{group}' ]\d{{3}})+([{decimal}]\d*)?"
    for decimal, group in [(".", ","), (",", ".")]
}
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_RESPELLINGS = {"−": "-", "’": "'", "[\u00a0\u202f\u2009]": " ", "^true$": "1", "^false$": "0"}


def looks_numeric(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def find_decimal_mark(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The mark of the first cell that can be read only one way, and the first that has two."""
    doubtful = None
    for cell in cells:
        marks = re.findall("[.,]", cell)
        if not marks or not looks_numeric(cell) or re.fullmatch(r"\d\d?\.\d\d?\.\d{2,4}.*", cell):
            continue
        if _EITHER_WAY.fullmatch(cell):
            doubtful = doubtful or cell
        elif marks.count(marks[-1]) == 1:
            return marks[-1], doubtful
        elif re.fullmatch(_GROUPED[mark := "." if marks[-1] == "," else ","], cell):
            return mark, doubtful
    return None, doubtful


def parse_numbers(cells: Any, decimal: str) -> tuple[Array, NDArray[np.bool_]]:
    """The values of an Arrow array of text, and which cells are numbers. The others give NaN."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            return as_numpy(cells.cast(pa.float64())), np.ones(len(cells), bool)
    plain = rf"^[-+]?((\d+[{decimal}]?\d*|[{decimal}]\d+)(e[-+]?\d+)?|nan|inf|infinity)$"
    unusual = pc.invert(pc.match_substring_regex(cells, plain))
    respelled = _respelled(cells.filter(unusual), decimal)
    fits = pc.match_substring_regex(respelled, plain)
    cells = pc.replace_with_mask(cells, unusual, pc.if_else(fits, respelled, "nan"))
    are_numbers = np.ones(len(cells), bool)
    are_numbers[as_numpy(unusual)] = as_numpy(fits)
    return as_numpy(pc.replace_substring(cells, ",", ".").cast(pa.float64())), are_numbers


def _respelled(cells: Any, decimal: str) -> Any:
    """In ASCII, with no thousands separators, and with e for Fortran's d."""
    import pyarrow.compute as pc

    cells = pc.replace_substring(pc.utf8_lower(cells), "d", "e")
    for pattern, replacement in _RESPELLINGS.items():
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    is_grouped = pc.match_substring_regex(cells, f"^{_GROUPED[decimal]}$")
    return pc.if_else(
        is_grouped, pc.replace_substring_regex(cells, rf"[^-+\d{decimal}]", ""), cells
    )


def as_arrow(values: NDArray[Any]) -> Any:
    """Unlike pyarrow.array, it does not spend a third of a second importing pandas."""
    import pyarrow as pa

    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def as_numpy(array: Any) -> NDArray[Any]:
    """Of numbers or booleans. Unlike `to_numpy`, it does not import pandas."""
    is_boolean = str(array.type) == "bool"
    values: Any = np.from_dlpack(array.cast("uint8") if is_boolean else array) if len(array) else []
    return np.asarray(values, bool if is_boolean else array.type.to_pandas_dtype())
