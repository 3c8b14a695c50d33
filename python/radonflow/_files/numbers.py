"""Which cells look like numbers, and with which decimal mark. The core reads their values."""

import re
from collections.abc import Iterable

MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-", "."}

_NUMBER = re.compile(
    r"[-+−]?([.,]?\d[\d.,'’\s]*([ed][-+−]?\d+)?|nan|inf|infinity)|true|false", re.I
)
_GROUPED = {
    decimal: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{group}' ]\d{{3}})+([{decimal}]\d*)?")
    for decimal, group in [(".", ","), (",", ".")]
}
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def looks_numeric(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def find_decimal_mark(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The mark of the first cell that can be read only one way, and the first that has two."""
    doubtful = None
    for cell in cells:
        marks = re.findall("[.,]", cell)
        if not marks or not looks_numeric(cell):
            continue
        if _EITHER_WAY.fullmatch(cell):
            doubtful = doubtful or cell
        elif marks.count(marks[-1]) == 1:
            return marks[-1], doubtful
        elif _GROUPED[mark := "." if marks[-1] == "," else ","].fullmatch(cell):
            return mark, doubtful
    return None, doubtful
