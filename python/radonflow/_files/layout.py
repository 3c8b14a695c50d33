"""Works out from a text table's first rows its separator, decimal mark, header and first draw."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from radonflow import _core
from radonflow._files.numbers import MISSING, find_decimal_mark, looks_numeric

Bytes: TypeAlias = NDArray[np.uint8]

SAMPLE_ROWS = 100
SAMPLE_BYTES = 200_000
SAMPLE_CHARACTERS = 1000  # of a line, to find the separator in
_QUOTED = re.compile(r'"[^"]*"')
FORMULA_START = re.compile(r"'*[-=+@\t\r]")  # a spreadsheet would run such a cell


@dataclass(frozen=True, kw_only=True)
class TextFormat:
    """What the user says of a text table. The reader works out whatever is None."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None

    def __post_init__(self) -> None:
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise ValueError(f"separator must be one character, not {self.separator!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")


class Layout(NamedTuple):
    separator: str  # " " stands for any run of spaces and tabs
    decimal: str
    width: int
    names: list[str] | None
    first: int  # the line of the first draw, among those that are neither blank nor comments
    preamble: str  # all the text before it
    samples: dict[int, list[str]]  # see choose_columns


def split(text: str, separator: str) -> list[str]:
    """The cells of a line, without spaces around them or empty ones at its end."""
    if '"' in text:
        spaced = text.replace("\t", " ").strip() if separator == " " else text
        cells = next(csv.reader([spaced], delimiter=separator, skipinitialspace=True))
    else:
        cells = text.split(None if separator == " " else separator)
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def find_layout(source: str, data: Bytes, table: _core.TextTable, given: TextFormat) -> Layout:
    count = min(len(table), SAMPLE_ROWS)
    while count > 20 and table.offset_of(count - 1) - table.offset_of(0) > SAMPLE_BYTES:
        count -= 1
    texts = list(map(table.text_of, range(count)))
    separator = given.separator or _find_separator(texts, given.decimal)
    rows = [split(text, separator) for text in texts]
    lines = list(compress(range(count), rows))
    texts, rows = list(compress(texts, rows)), list(filter(None, rows))
    has_numbers = [any(map(looks_numeric, row)) for row in rows]
    numeric_rows = list(compress(rows, has_numbers))
    if not numeric_rows:
        raise ValueError(f"{source} has no rows of numbers")
    width = Counter(map(len, reversed(numeric_rows))).most_common(1)[0][0]

    header, first = _find_header(texts, rows, width, given.header)
    if header is None and given.header is None and _is_numeric_header(rows[first:]):
        if len(rows[first]) == 1:
            raise ValueError(
                f"{source}, row {table.number_of(lines[first])}: '{rows[first][0]}' may be the "
                "column's name or a draw. "
                "Say which with --header or --no-header (header= in Python)"
            )
        header, first = first, first + 1
    if first == len(rows):
        raise ValueError(f"{source} has a header, but no rows of numbers")
    start = table.offset_of(lines[first])
    preamble, names = bytes(data[:start]).decode(), None
    if header is not None:
        names = [_unescaped(name) for name in rows[header]]
    elif given.header is not False:
        names = _names_in_comment(preamble, separator, width)
    if names is not None:
        if len(names) == width - 1:  # R writes no name above its row names
            names = ["", *names]
        width = max(width, len(names))
        names += [""] * (width - len(names))
    decimal = given.decimal or _find_decimal(source, data[start:], table, lines[first], separator)
    body = [row + [""] * (width - len(row)) for row in compress(rows[first:], has_numbers[first:])]
    doubtful = [
        j for j, cell in enumerate(body[0] if body else []) if j == 0 or not looks_numeric(cell)
    ]
    samples = {j: [row[j] for row in body] for j in doubtful if j < width}
    return Layout(separator, decimal, width, names, lines[first], preamble, samples)


def _find_separator(texts: list[str], decimal: str | None) -> str:
    texts = [_QUOTED.sub("0", text) if '"' in text else text for text in texts]
    texts = [text.lstrip()[:SAMPLE_CHARACTERS].rstrip() for text in texts]
    body = list(filter(re.compile(r"\d").search, texts[len(texts) // 2 :])) or texts
    joined = "".join(body)

    def in_most(pattern: str) -> bool:
        return 2 * len(list(filter(re.compile(pattern).search, body))) >= max(1, len(body))

    for separator in ";|":
        if separator in joined and in_most(re.escape(separator)):
            return separator
    if "," in joined and (" " in joined or "\t" in joined) and in_most(r",(\s|(?<=\s,))"):
        return ","
    if "\t" in joined and in_most("\t"):
        return " " if " " in joined and in_most(r"\d +[-+]?\d+\.") else "\t"
    if not in_most(",") or in_most(r"^[-+]?\d+(,\d+)?([eE][-+]?\d+)?( +[-+\d,eE]+)+$"):
        return " " if in_most(" ") else ";"  # which leaves one column whole

    # "1,25" may be two whole numbers, but "1,05" and "-0,5" are not, nor is "1,25" under one name.
    is_decimal = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?").fullmatch
    if all(map(is_decimal, body)) and decimal != ".":
        words = [text for text in texts if not is_decimal(text)]
        unlike_integers = any(re.search(r",0\d|^-0,", text) for text in body)
        if decimal or unlike_integers or (len(words) == 1 and "," not in words[0]):
            return ";"
    return ","


def _find_header(
    texts: list[str], rows: list[list[str]], width: int, has_header: bool | None
) -> tuple[int | None, int]:
    """The positions in `rows` of the header, if there is one, and of the first draw."""
    body = rows[len(rows) // 2 :]

    @cache
    def holds_numbers(j: int) -> bool:
        return 2 * sum(looks_numeric(row[j]) for row in body if j < len(row)) >= len(body)

    counts = holds_numbers if any(map(holds_numbers, range(width))) else lambda j: True

    def is_draw(row: list[str]) -> bool:
        """Whether it has numbers, and no words, in the columns that mostly hold numbers."""
        cells = list(enumerate(row[:width]))
        filled = [(j, cell) for j, cell in cells if cell.lower() not in MISSING or width == 1]
        words = (j for j, cell in filled if not looks_numeric(cell) and cell != "NA")
        return any(counts(j) for j, _ in filled) and not any(map(counts, words))

    first = next((i for i, row in enumerate(rows) if is_draw(row)), len(rows))
    if has_header is False:
        return None, 0
    is_quoted = [text[0] == text[-1] == '"' for text in texts]
    if is_quoted[0] and len(rows[0]) == width and first <= 1 < len(rows) and not any(is_quoted[1:]):
        return 0, 1

    # Above the draws may stand a title, notes, the header and a row of units.
    wide = [i for i in range(first) if len(rows[i]) >= max(width - 1, min(width, 2))]
    wide = wide or [i for i in range(first) if len(rows[i]) == width - 1 and texts[i][0] == '"']
    worded = [i for i in wide if not any(map(looks_numeric, rows[i]))]
    if worded:
        is_units = re.compile(r"|[\[(].*[\])]|-").fullmatch
        named = [i for i in worded if not all(map(is_units, rows[i]))] or worded
        header = max(reversed(named), key=lambda i: len(rows[i]) in (width - 1, width))
        return header, next((i for i in wide if i > worded[-1]), first)
    if wide and wide[-1] == first - 1:  # words among numbers: names such as 2024, or a bad cell
        numbers = filter(looks_numeric, rows[first - 1])
        is_header = has_header or all(map(str.isdecimal, numbers))
        return (first - 1, first) if is_header else (None, first - 1)
    return (first, first + 1) if has_header and first < len(rows) else (None, first)


def _is_numeric_header(rows: list[list[str]]) -> bool:
    """Whether a first row of numbers is the 0, 1, 2 of a data frame."""
    if len(rows) < 2:
        return False
    top, *below = rows
    names = top[1:] if top[0] == "" else top
    if not any(names == [str(j + start) for j in range(len(names))] for start in (0, 1)):
        return False
    return top[0] == "" or not any(row[-1].lstrip("-").isdecimal() for row in below)


def _names_in_comment(preamble: str, separator: str, width: int) -> list[str] | None:
    """NumPy's savetxt writes the header as a comment."""
    comment = "".join(preamble.rstrip().splitlines()[-1:]).lstrip()
    if comment.startswith("#"):
        for mark in (separator, ",", " "):
            names = split(comment[1:].strip(" "), mark)
            if len(names) == len(set(names)) == width and not any(map(looks_numeric, names)):
                return names
    return None


def _find_decimal(
    source: str, body: Bytes, table: _core.TextTable, first: int, separator: str
) -> str:
    text = table.text_of(first)
    mark = find_decimal_mark(split(text, separator))[0]
    if mark and mark in text and mark != separator:  # which spares a pass over the file
        return mark
    signs_of_commas = {",": b'"', ";": b",."}.get(separator, b",")
    if not any(sign in body for sign in signs_of_commas):
        return "."
    texts = map(table.text_of, range(first, len(table)))
    mark, doubtful = find_decimal_mark(cell for text in texts for cell in split(text, separator))
    if mark or not doubtful:
        return mark or "."
    has_semicolons = ";" in text
    if ("," in doubtful) == has_semicolons:  # semicolons go with decimal commas
        return "," if has_semicolons else "."
    raise ValueError(
        f"{source}: '{doubtful}' may have three decimals or a thousands separator. "
        "Give the decimal mark with --decimal (decimal= in Python)"
    )


def _unescaped(name: str) -> str:
    return name[1:] if name.startswith("'") and FORMULA_START.match(name) else name
