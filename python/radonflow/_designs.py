"""What `thin` and `quantize` do beyond numbers: categories, and the points that are to be kept."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from radonflow._arguments import Array, is_instance
from radonflow._columns import Choice
from radonflow._inputs import DrawsLike, read_like
from radonflow._result import Result
from radonflow._table import Rows, Table, warn_of_input

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Coded:
    """A table's numbers, and then a column of codes for each category."""

    table: Table
    values: Array
    labels: dict[str, "pd.Index[Any]"]

    @classmethod
    def of(cls, table: Table, choice: Choice) -> "Coded":
        """Words that seldom repeat identify rows, and are no category unless they were chosen."""
        columns, labels = [table.values], {}
        for name, words in table.words.items():
            codes, found = words.factorize(use_na_sentinel=False)
            is_meant = choice.columns is not None or str(words.dtype) == "category"
            if is_meant or 2 * len(found) <= len(words):
                columns.append(codes[:, None].astype(np.float64))
                labels[name] = cast("pd.Index[Any]", found)
            elif choice.keeps != "rows":
                warn_of_input(f"draws: column '{name}' identifies the rows, and is left out")
        values = np.hstack(columns) if labels else table.values
        if table.words and values.shape[1] == 0:
            raise ValueError("draws has no columns of numbers or categories")
        return cls(
            replace(table, words={name: table.words[name] for name in labels}), values, labels
        )

    @property
    def categories(self) -> Rows:
        return np.arange(self.table.values.shape[1], self.values.shape[1])

    def read(self, name: str, source: DrawsLike) -> tuple[Table, Array]:
        """Another table with these columns, and its values in these codes."""
        other = read_like(name, source, self.table)
        columns = [other.values]
        for key, labels in self.labels.items():
            places = {text: code for code, text in enumerate(_as_texts(labels))}
            texts = _as_texts(other.words[key])
            if unknown := [text for text in texts if text not in places]:
                raise ValueError(
                    f"{name} has '{unknown[0]}' in column '{key}', but the draws do not"
                )
            columns.append(np.array([[places[text]] for text in texts], np.float64))
        return other, np.hstack(columns)

    def frame_of(self, points: Array) -> "pd.DataFrame | None":
        """Free points with the columns and the types of the table's source, if it has any."""
        if self.table.rows_at is None and not self.labels:
            return None
        import pandas as pd

        columns: dict[str, Any] = dict(zip(self.table.labels, points.T, strict=False))
        for (name, labels), j in zip(self.labels.items(), self.categories, strict=True):
            columns[name] = labels.take(points[:, j].astype(int))
        frame = pd.DataFrame(columns)
        model = self.table.frame_at(np.arange(min(len(self.values), 100)))
        types = {str(key): dtype for key, dtype in model.dtypes.items() if str(key) in frame}
        for name, dtype in types.items():
            is_discrete = dtype.kind in "biu" or str(dtype) == "category"
            if is_discrete and name not in self.labels and _fits(frame[name], dtype):
                frame[name] = frame[name].astype(dtype)
        return frame[[*types, *(name for name in frame if name not in types)]]


def _fits(column: "pd.Series[Any]", dtype: Any) -> bool:
    if str(dtype) == "category":
        return bool(column.isin(dtype.categories).all())
    return bool((column.isin([0, 1]) if dtype.kind == "b" else column == column.round()).all())


def _as_texts(words: "pd.Series[Any] | pd.Index[Any]") -> list[str]:
    """As a text file would hold them."""
    return ["" if gone else str(word) for word, gone in zip(words, words.isna(), strict=True)]


def kept_rows(keep: DrawsLike, coded: Coded) -> Rows:
    """The positions among the draws of rows that are given by position, or as a table."""
    if isinstance(keep, np.ndarray | list | tuple | range) or is_instance(keep, "pandas", "Index"):
        given = np.asarray(keep)
        if given.ndim == 1 and (given.dtype.kind in "iu" or given.size == 0):
            return given.astype(np.int64)
    other, values = coded.read("keep", keep)
    if isinstance(keep, Result) and keep.indices is not None:
        rows = keep.indices
        if rows.max() < len(coded.values) and np.array_equal(coded.values[rows], values):
            return rows

    equals, used = _finder_of_equals(coded.values), defaultdict[int, int](int)
    rows = np.empty(len(values), np.int64)
    for i, row in enumerate(values):
        found = equals(row)
        if len(found) == 0:
            raise ValueError(
                f"row {i} of keep (counting from 0) is not a row of the draws. "
                "To add free points to any others, use quantize"
            )
        if len(found) > 1 and other.rows_at and coded.table.rows_at:
            found = _with_the_same_labels(found, coded.table, other.frame_at(np.array([i])))
        rows[i] = min(found, key=used.__getitem__)
        used[rows[i]] += 1
    return rows


def _finder_of_equals(values: Array) -> Callable[[Array], Rows]:
    """Equal to the 15 digits that a spreadsheet keeps."""
    axis = int(np.argmax([len(set(column)) for column in values[:1000].T]))
    order = np.argsort(values[:, axis], kind="stable")
    ascending = values[order, axis]

    def equals(row: Array) -> Rows:
        slack = 1e-14 * abs(row)
        first = np.searchsorted(ascending, row[axis] - slack[axis])
        near = order[first : np.searchsorted(ascending, row[axis] + slack[axis], side="right")]
        found: Rows = near[(abs(values[near] - row) <= slack).all(axis=1)]
        return found

    return equals


def _with_the_same_labels(rows: Rows, table: Table, wanted: "pd.DataFrame") -> Rows:
    """Those of equal rows that agree best in their other columns, and then in their index."""
    frame = table.frame_at(rows)
    agreement = 0.5 * frame.index.isin(wanted.index)
    for key in frame.columns.intersection(wanted.columns):
        agreement += np.array(_as_texts(frame[key])) == _as_texts(wanted[key])[0]
    best: Rows = rows[agreement == agreement.max()]
    return best
