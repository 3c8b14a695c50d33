"""Works out from a text table's first rows its separator, decimal mark, header and first draw."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import islice

from radonflow._files.numbers import MISSING, find_decimal_mark, looks_numeric

SAMPLE_ROWS = 100
SAMPLE_BYTES = 200_000
_BLANK_OR_COMMENT = re.compile(rb'([\s,;|\x1a]|"")*$|\s*#(?![A-Z/0]+[!?]|N/A)')  # not #DIV/0!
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


@dataclass(frozen=True)
class Line:
    number: int  # from 1, as an editor counts
    offset: int
    text: str


@dataclass(frozen=True)
class Layout:
    separator: str  # " " stands for any run of spaces and tabs
    decimal: str
    width: int
    names: list[str] | None
    first: Line
    samples: dict[int, list[str]]  # see choose_columns


def content_lines(data: bytes, number: int = 1, offset: int = 0) -> Iterator[Line]:
    """The lines from `offset` on that are neither blank nor comments."""
    stream = BytesIO(data)
    stream.seek(offset)
    for raw in stream:
        if not _BLANK_OR_COMMENT.match(raw):
            yield Line(number, offset, raw.decode().rstrip("\r\n"))
        number, offset = number + 1, offset + len(raw)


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


def find_layout(source: str, data: bytes, given: TextFormat) -> Layout:
    lines: list[Line] = []
    for line in islice(content_lines(data), SAMPLE_ROWS):
        lines.append(line)
        if len(lines) >= 20 and line.offset - lines[0].offset > SAMPLE_BYTES:
            break
    separator = given.separator or _find_separator(lines, given.decimal)
    lines = [line for line in lines if split(line.text, separator)]
    rows = [split(line.text, separator) for line in lines]
    numeric_rows = [row for row in rows if any(map(looks_numeric, row))]
    if not numeric_rows:
        raise ValueError(f"{source} has no rows of numbers")
    width = Counter(map(len, reversed(numeric_rows))).most_common(1)[0][0]

    header, first = _find_header(source, lines, rows, width, given.header)
    if first == len(rows):
        raise ValueError(f"{source} has a header, but no rows of numbers")
    if header is not None:
        names: list[str] | None = [_unescaped(name) for name in rows[header]]
    else:
        names = (
            None
            if given.header is False
            else _names_in_comment(data[: lines[first].offset], separator, width)
        )
    if names is not None:
        if len(names) == width - 1:  # R writes no name above its row names
            names = ["", *names]
        width = max(width, len(names))
        names += [""] * (width - len(names))
    decimal = given.decimal or _find_decimal(source, data, lines[first], separator)
    body = [row + [""] * (width - len(row)) for row in rows[first:] if any(map(looks_numeric, row))]
    doubtful = [
        j for j, cell in enumerate(body[0] if body else []) if j == 0 or not looks_numeric(cell)
    ]
    samples = {j: [row[j] for row in body] for j in doubtful if j < width}
    return Layout(separator, decimal, width, names, lines[first], samples)


def _find_separator(lines: list[Line], decimal: str | None) -> str:
    texts = [re.sub(r'"[^"]*"', "0", line.text).strip() for line in lines]
    body = [text for text in texts[len(texts) // 2 :] if re.search(r"\d", text)] or texts

    def in_most(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, text)) for text in body) >= max(1, len(body))

    for separator in ";|":
        if in_most(re.escape(separator)):
            return separator
    if in_most(r",\s|\s,"):
        return ","
    if in_most("\t"):
        return " " if in_most(r"\d +[-+]?\d+\.") else "\t"
    if not in_most(",") or in_most(r"^[-+]?\d+(,\d+)?([eE][-+]?\d+)?( +[-+\d,eE]+)+$"):
        return " " if in_most(" ") else ";"  # which leaves one column whole

    # "1,25" may be two whole numbers, but "1,05" and "-0,5" are not, nor is "1,25" under one name.
    is_decimal = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?").fullmatch
    words = [text for text in texts if not is_decimal(text)]
    if all(map(is_decimal, body)) and decimal != ".":
        unlike_integers = any(re.search(r",0\d|^-0,", text) for text in body)
        if decimal or unlike_integers or (len(words) == 1 and "," not in words[0]):
            return ";"
    return ","


def _find_header(
    source: str, lines: list[Line], rows: list[list[str]], width: int, has_header: bool | None
) -> tuple[int | None, int]:
    """The positions in `rows` of the header, if there is one, and of the first draw."""
    body = rows[len(rows) // 2 :]
    numeric = [
        j
        for j in range(width)
        if 2 * sum(looks_numeric(row[j]) for row in body if j < len(row)) >= len(body)
    ] or list(range(width))

    def is_draw(row: list[str]) -> bool:
        cells = [row[j] for j in numeric if j < len(row)]
        filled = [cell for cell in cells if cell.lower() not in MISSING or width == 1]
        return bool(filled) and all(looks_numeric(cell) or cell == "NA" for cell in filled)

    first = next((i for i, row in enumerate(rows) if is_draw(row)), len(rows))
    if has_header is False:
        return None, 0
    is_quoted = [line.text.startswith('"') and line.text.endswith('"') for line in lines]
    if is_quoted[0] and len(rows[0]) == width and first <= 1 < len(rows) and not any(is_quoted[1:]):
        return 0, 1

    # Above the draws may stand a title, notes, the header and a row of units.
    wide = [i for i in range(first) if len(rows[i]) >= max(width - 1, min(width, 2))]
    wide = wide or [
        i for i in range(first) if len(rows[i]) == width - 1 and lines[i].text[0] == '"'
    ]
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
    if first < len(rows) and (
        has_header or _is_numeric_header(source, lines[first:], rows[first:])
    ):
        return first, first + 1
    return None, first


def _is_numeric_header(source: str, lines: list[Line], rows: list[list[str]]) -> bool:
    """Whether a first row of numbers is the 0, 1, 2 of a data frame."""
    top, below = rows[0], rows[1:]
    if not below:
        return False
    names = top[1:] if top[0] == "" else top
    if not any(names == [str(j + start) for j in range(len(names))] for start in (0, 1)):
        return False
    if top[0] == "":
        return True
    if any(row[-1].lstrip("-").isdecimal() for row in below):
        return False
    if len(top) == 1:
        raise ValueError(
            f"{source}, row {lines[0].number}: '{top[0]}' may be the column's name or a draw. "
            "Say which with --header or --no-header (header= in Python)"
        )
    return True


def _names_in_comment(preamble: bytes, separator: str, width: int) -> list[str] | None:
    """NumPy's savetxt writes the header as a comment."""
    comment = preamble.decode().rstrip().rpartition("\n")[2].lstrip()
    if comment.startswith("#"):
        for mark in (separator, ",", " "):
            names = split(comment[1:].strip(" "), mark)
            if len(names) == len(set(names)) == width and not any(map(looks_numeric, names)):
                return names
    return None


def _find_decimal(source: str, data: bytes, first: Line, separator: str) -> str:
    if separator == "," and data.find(b'"', first.offset) < 0:
        return "."
    if separator != ";" and data.find(b",", first.offset) < 0:
        return "."
    lines = content_lines(data, first.number, first.offset)
    mark, doubtful = find_decimal_mark(
        cell for line in lines for cell in split(line.text, separator)
    )
    if mark or not doubtful:
        return mark or "."
    has_semicolons = ";" in first.text
    if ("," in doubtful) == has_semicolons:  # semicolons go with decimal commas
        return "," if has_semicolons else "."
    raise ValueError(
        f"{source}: '{doubtful}' may have three decimals or a thousands separator. "
        "Give the decimal mark with --decimal (decimal= in Python)"
    )


def _unescaped(name: str) -> str:
    return name[1:] if name.startswith("'") and FORMULA_START.match(name) else name
