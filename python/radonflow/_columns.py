"""What each column of a file or a frame is for: draws, weights, categories or mere labels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Literal, NamedTuple

import numpy as np

from radonflow._arguments import Array
from radonflow._table import LARGEST_EXACT_INTEGER, Columns, Table, find_columns, warn_of_input

WEIGHT_COLUMNS = ("weight__", ".log_weight")  # ours, and that of R's posterior package
_LOG_WEIGHT = re.compile(r"\.?(log|ln)[_ .]?(w|wt|weights?)_*", re.I)
_COUNTERS = {".chain", ".iteration", ".draw"}
_DIAGNOSTIC = re.compile(r".*__|minuslog(post|prior)(__.*)?|chi2__.*", re.DOTALL)
# Beside one of these, "weight" is that of GetDist, Cobaya, CosmoSIS or anesthetic.
_OF_A_CHAIN = re.compile(
    r"minuslogpost|-?log_?(post|like?|l)(_birth)?|like|post|prior|chi2|nlive|old_(log_)?weight|old_post",
    re.I,
)
_INDEX_NAME = re.compile(r"|#|unnamed: 0|i(d|dx|ndex)?|no\.?|nr|row|draw|sample|iter(ation)?", re.I)
_IDENTIFIER_NAME = re.compile(r"(?i:(.*[_ .-])?(u?u?id|key)|serial.*|run|case)|.*[a-z]I[dD]")
_MISSING = re.compile(r"|nan?|#?n/a|<na>|nat|none|null|[-.]|#[A-Z/0]+[!?]", re.I)
_DATE = re.compile(r"\d+([-/.])(\d\d?|[A-Z][a-z]{2})\1\d.*|\d+:\d\d.*|-?\d+ days?,? .*")
# A number with a unit or a currency is a fault to mend, and not a category.
_NEARLY_A_NUMBER = re.compile(
    r"[-+−($€£ ]*[.,]?\d[\d.,'’\s]*([ed][-+−]?\d+)?(%|\)|\s?[€$£]|\s\w+)?|[-+−]?\d+[.,]\d+\w+"
    r"|[-+−]?inf(inity)?|true|false",
    re.I,
)
_SHORTEST_UNNAMED_INDEX = 10


@dataclass(frozen=True)
class Choice:
    """What a caller wants of a table.

    Attributes:
        columns: By default all but weights, diagnostics and labels.
        finite: Whether NaN and infinity are errors.
        weights: The column that weighs the rows, in place of any that is known to.
        keeps: Besides the numbers, the columns of "words", or those and the whole "rows".
        needs_names: If false, `columns` does not apply to a source that has no names.
    """

    columns: Columns = None
    finite: bool = True
    weights: str | None = None
    keeps: Literal["numbers", "words", "rows"] = "numbers"
    needs_names: bool = True


class Kind(Enum):
    """Of a column. Each value says why it is no column of draws, if that needs saying."""

    NUMBERS = None
    INDEX = ""
    WORDS = "holds no numbers"
    DATES = "holds no numbers, but dates or times"
    COUNTER = "counts the rows"
    IDENTIFIER = "identifies the rows"
    LONG_INTEGERS = "holds integers with too many digits for a 64-bit float"


class Roles(NamedTuple):
    """Positions of columns."""

    numbers: list[int]
    words: list[int]
    weighing: int | None


def kind_of(name: str, is_first: bool, cells: Sequence[str], is_text: bool) -> Kind:
    """From a column's leading cells. A frame has an index of its own, which text may lack."""
    filled = [cell for cell in cells if not _MISSING.fullmatch(cell)]
    has_index_name = is_first and bool(_INDEX_NAME.fullmatch(name))
    dates = sum(bool(_DATE.fullmatch(cell)) for cell in filled)
    words = sum(not _NEARLY_A_NUMBER.fullmatch(cell) for cell in filled)
    if 2 * max(dates, words) > len(filled):
        kind = Kind.DATES if 2 * dates > len(filled) else Kind.WORDS
        return Kind.INDEX if has_index_name else kind
    if not filled or not all(cell.removeprefix("-").isdecimal() for cell in filled):
        return Kind.NUMBERS
    numbers = list(map(int, filled))
    are_distinct = len(set(numbers)) == len(numbers)
    if has_index_name and (are_distinct or not name):
        return Kind.INDEX
    if max(map(abs, numbers)) > LARGEST_EXACT_INTEGER:
        return Kind.LONG_INTEGERS
    if are_distinct and len(numbers) > 1 and _IDENTIFIER_NAME.fullmatch(name):
        return Kind.IDENTIFIER
    counts = numbers[0] in (0, 1) and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    is_counter = is_text and is_first and counts and len(numbers) >= _SHORTEST_UNNAMED_INDEX
    return Kind.COUNTER if is_counter else Kind.NUMBERS


def is_diagnostic(name: str) -> bool:
    """Whether it is a sampler's own, as `lp__` is."""
    return name in _COUNTERS or name.endswith("__")


def assign_roles(
    source: str, names: Sequence[str], kinds: Mapping[int, Kind], choice: Choice
) -> Roles:
    """`kinds` need not list the columns of numbers."""
    weighing = _find_weights(source, names, choice.weights)
    if choice.columns is None:
        chosen = _by_default(names, weighing)
        if len(chosen) == 1 and kinds.get(chosen[0]) not in (Kind.WORDS, Kind.DATES):
            kinds = {j: kind for j, kind in kinds.items() if kind is Kind.LONG_INTEGERS}
        elif weighing is not None:  # the values of a frequency table may well be 0, 1, 2
            kinds = {j: kind for j, kind in kinds.items() if kind is not Kind.COUNTER}
    else:
        chosen = [j for j in find_columns(source, names, choice.columns) if j != weighing] or (
            [] if weighing is None else [weighing]
        )
    roles = Roles([], [], weighing)
    is_asked_for = choice.columns is not None or len(chosen) == 1
    for j in chosen:
        kind = kinds.get(j, Kind.NUMBERS)
        if kind is Kind.WORDS and choice.keeps != "numbers":
            roles.words.append(j)
        elif kind is Kind.NUMBERS or is_asked_for:
            roles.numbers.append(j)
            if kind is Kind.LONG_INTEGERS:
                warn_of_input(f"{source}: column '{names[j]}' {kind.value}, and is rounded")
        elif kind.value and choice.keeps != "rows":
            warn_of_input(f"{source}: column '{names[j]}' {kind.value}, and is left out")
    used = [names[j] for j in roles.numbers + roles.words]
    if not used:
        raise ValueError(f"{source} has no columns of draws")
    if len(set(used)) < len(used):
        raise ValueError(f"{source} has two columns named '{max(used, key=used.count)}'")
    return roles


def _is_chain(names: Sequence[str]) -> bool:
    has_index_and_weights = names[1:2] == ["weights"] and names[0] in ("", "Unnamed: 0")
    has_weight = not {"weight", "weights", "log_weight"}.isdisjoint(names)
    return has_index_and_weights or (has_weight and any(map(_OF_A_CHAIN.fullmatch, names)))


def _find_weights(source: str, names: Sequence[str], given: str | None) -> int | None:
    if given is not None:
        found = find_columns(source, names, given)
        if len(found) != 1:
            raise ValueError(f"{source}: the weights must be one column, not {len(found)}")
        return found[0]
    known = WEIGHT_COLUMNS + (("weight", "weights", "log_weight") if _is_chain(list(names)) else ())
    return next((names.index(name) for name in known if name in names), None)


def _by_default(names: Sequence[str], weighing: int | None) -> list[int]:
    skipped = _COUNTERS.union(WEIGHT_COLUMNS)
    if {"chain", "draw"} <= set(names):
        skipped |= {"chain", "draw"}
    if _is_chain(list(names)):
        skipped |= {"weight", "weights", "log_weight", *filter(_OF_A_CHAIN.fullmatch, names)}
    return [
        j
        for j, name in enumerate(names)
        if j != weighing and name not in skipped and not _DIAGNOSTIC.fullmatch(name)
    ]


def weights_from(source: str, name: str, column: Array) -> Array:
    """A column called `.log_weight`, `logw` or the like holds logarithms."""
    with np.errstate(invalid="ignore"):
        weights = np.exp(column - column.max()) if _LOG_WEIGHT.fullmatch(name) else column
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise ValueError(
            f"{source}: '{name}' must give finite weights, some above 0 and none below"
        )
    return np.ascontiguousarray(weights, np.float64)


def chosen_from(source: str, table: Table, choice: Choice) -> Table:
    """The choice among columns that all hold numbers."""
    if table.names is None and not choice.needs_names:
        choice = replace(choice, columns=None)
    if table.names is None and choice.columns is None and choice.weights is None:
        return table
    names = table.labels
    numbers, _, j = assign_roles(
        source, names, {}, replace(choice, columns=table.known(choice.columns))
    )
    weights = table.weights if j is None else weights_from(source, names[j], table.values[:, j])
    return replace(table.take_columns(numbers), weights=weights)
