"""Works out from a text table's first rows its separator, decimal mark, header and first draw."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import compress, islice, pairwise
from typing import NamedTuple

from radonflow._files.numbers import MISSING, find_decimal_mark, looks_numeric
from radonflow._table import listing, warn_of_input

# Patterns of lines, for Python and for Arrow alike.
BLANK = r'^(?:[\s\x1a,;|]|"")*$'
COMMENT = r"^\s*#"
SPREADSHEET_ERROR = r"^\s*#(?:N/A|[A-Z/0]+[!?])"  # a bad cell, and not a comment
HASHED = r"^#[^\s#,;|]+[,;|\s].*\d"  # it may be a row with a label such as #1

SAMPLE_ROWS = 100
SAMPLE_BYTES = 200_000
SAMPLE_CHARACTERS = 1000  # of a line, to find the separator in
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n|$)")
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


class Line(NamedTuple):
    number: int  # from 1, as an editor counts
    offset: int
    text: str


class Layout(NamedTuple):
    separator: str  # " " stands for any run of spaces and tabs
    decimal: str
    width: int
    names: list[str] | None
    header: list[str] | None  # the cells of the row that gave the names
    first: Line  # of the draws
    preamble: str  # all the text before it
    sample: list[list[str]]  # the leading rows
    has_hashed_labels: bool  # whether a row may start with #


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


def _lines(data: bytes, offset: int = 0) -> Iterator[Line]:
    """Those that are neither blank nor surely comments."""
    has_begun = offset > 0
    for number, found in enumerate(_LINE.finditer(data, offset), 1):
        text = found[1].decode()
        is_comment = re.match(COMMENT, text) and not re.match(SPREADSHEET_ERROR, text)
        if (has_begun and re.match(HASHED, text)) if is_comment else not re.match(BLANK, text):
            has_begun = True
            yield Line(number, found.start(), text)


def _leading_lines(data: bytes) -> list[Line]:
    """Those that start with # are among them, unless others show that rows start with numbers."""
    lines: list[Line] = []
    for line in islice(_lines(data), SAMPLE_ROWS):
        if len(lines) >= 20 and line.offset - lines[0].offset > SAMPLE_BYTES:
            break
        lines.append(line)
    if any(re.match(r"\s*[-+]?[\d.]+([eE][-+]?\d+)?([,;|\s]|$)", line.text) for line in lines[1:]):
        return [
            line
            for line in lines
            if not re.match(HASHED, line.text) or re.match(SPREADSHEET_ERROR, line.text)
        ]
    return lines


def find_layout(source: str, data: bytes, given: TextFormat) -> Layout:
    lines = _leading_lines(data)
    texts = [line.text for line in lines]
    separator = given.separator or _find_separator(texts, given.decimal)
    rows = [split(text, separator) for text in texts]
    lines = list(compress(lines, rows))
    texts, rows = list(compress(texts, rows)), list(filter(None, rows))
    has_numbers = [any(map(looks_numeric, row)) for row in rows]
    numeric_rows = list(compress(rows, has_numbers))
    if not numeric_rows:
        raise ValueError(f"{source} has no rows of numbers")
    width = Counter(map(len, reversed(numeric_rows))).most_common(1)[0][0]

    header, first = _find_header(texts, rows, width, given.header)
    is_header = (
        _is_numeric_header(rows[first:]) if header is None and given.header is None else False
    )
    if is_header is None:
        names_are = "the header" if width > 1 else "the column's name"
        raise ValueError(
            f"{source}, row {lines[first].number}: '{texts[first][:40]}' may be "
            f"{names_are} or a draw. Say which with --header or --no-header (header= in Python)"
        )
    if is_header:
        header, first = first, first + 1
    if first == len(rows):
        raise ValueError(f"{source} has a header, but no rows of numbers")
    preamble, names = data[: lines[first].offset].decode(), None
    if header is not None:
        names = list(map(unescaped, rows[header]))
        if names[:2] == ["", ""] and ["", "weights"] in rows[header:first]:  # anesthetic's
            names[1] = "weights"
    elif given.header is not False:
        names = _names_in_comment(source, preamble, separator, width)
    if names is not None:
        if len(names) == width - 1:  # R writes no name above its row names
            names = ["", *names]
        width = max(width, len(names))
        names += [""] * (width - len(names))
    decimal = given.decimal or _find_decimal(source, data, lines[first], separator)
    body = compress(rows[first:], has_numbers[first:])
    sample = [(row + [""] * width)[:width] for row in body]
    has_labels = 2 * sum(not looks_numeric(row[0]) for row in sample) > len(sample)
    has_hashed_labels = has_labels and width > 1 and data.find(b"#", lines[first].offset) >= 0
    cells = None if header is None else rows[header]
    return Layout(
        separator, decimal, width, names, cells, lines[first], preamble, sample, has_hashed_labels
    )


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
    if ["", "weights"] in rows[:first]:  # anesthetic writes names, their labels and then this
        return 0, first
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


def _is_numeric_header(rows: list[list[str]]) -> bool | None:
    """Whether a first row of whole numbers names the columns, or None if that is in doubt."""
    if len(rows) < 2:
        return False
    top, *below = rows
    places = [j for j, cell in enumerate(top) if looks_numeric(cell)]
    if not places or not all(top[j].removeprefix("-").isdecimal() for j in places):
        return False
    names = [int(top[j]) for j in places]
    cells = [row[j] for row in below for j in places if j < len(row) and looks_numeric(row[j])]
    if len(set(names)) < len(names) or not cells:
        return False
    if top[0] == "" and all(row[0] for row in below):  # pandas' index has no name
        return True
    are_years = all(1800 <= name <= 2200 for name in names)
    has_years_below = any(re.match(r"(1[89]|2[01])\d\d\b", cell) for cell in cells)
    if any(cell.removeprefix("-").isdecimal() for cell in cells):
        in_order = all(b == a + 1 for a, b in pairwise(names))
        return are_years and len(names) > 1 and in_order and not has_years_below
    counts = names[0] in (0, 1) and names == list(range(names[0], names[0] + len(names)))
    if counts or (are_years and not has_years_below):
        return True if len(top) > 1 else None
    return None if len(cells) >= 20 and len(names) > 1 else False


def _names_in_comment(source: str, preamble: str, separator: str, width: int) -> list[str] | None:
    """NumPy's savetxt writes the header as its last comment, and CosmoSIS as its first."""
    found: list[tuple[tuple[bool, bool, int], list[str]]] = []
    comments = [line.strip() for line in preamble.splitlines() if re.match(COMMENT, line)]
    for comment in comments:
        for mark in dict.fromkeys((separator, ",", " ")):
            names = split(comment[1:].strip(" "), mark)
            is_prose = re.search("=|: |^##", comment) or any(map(looks_numeric, names))
            if len(names) == len(set(names)) == width and not is_prose:
                is_first = comment is comments[0] and not comment[1].isspace()
                found.append(((mark == separator, is_first, len(found)), names))
                break
    if not found:
        return None
    names = max(found)[1]
    if len(found) > 1 and sum(rank[:2] == max(found)[0][:2] for rank, _ in found) > 1:
        warn_of_input(f"{source}: several comments may name the columns. Taking {listing(names)}")
    return names


def _find_decimal(source: str, data: bytes, first: Line, separator: str) -> str:
    text = first.text
    mark = find_decimal_mark(split(text, separator))[0]
    if mark and mark in text and mark != separator:  # which spares a pass over the file
        return mark
    signs_of_commas = {",": b'"', ";": b",."}.get(separator, b",")
    if all(data.find(sign, first.offset) < 0 for sign in signs_of_commas):
        return "."
    texts = (line.text for line in _lines(data, first.offset))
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


def unescaped(name: str) -> str:
    return name[1:] if name.startswith("'") and FORMULA_START.match(name) else name
