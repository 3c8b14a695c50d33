"""Draws as a matrix with labelled columns: what every input becomes, and every output starts as."""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from radonflow._annotations import Annotations
from radonflow._arguments import Array, as_array, is_instance
from radonflow._labels import Draws, as_matrix, gather, labels_of, shapes_of, shifted, split_label
from radonflow._ticks import Ticks

if TYPE_CHECKING:
    import pandas as pd

Columns: TypeAlias = Sequence[str | int] | str | None
Rows: TypeAlias = NDArray[np.int64]

LARGEST_EXACT_INTEGER = 2**53


class InputWarning(UserWarning):
    """Part of an input was left out, rounded or open to doubt."""


@dataclass(frozen=True, eq=False)
class Table:
    """n draws of m scalars.

    Attributes:
        values: (n, m), on the scale that users see.
        names: One for each column, or None where the source had none.
        weights: (n,), or None for equal ones.
        points: The rows on a target's unconstrained scale, where that is known.
        first_index: Where the indices in names such as "m[1,2]" or "m.1.2" start.
        has_arrays: Whether such names are known to be entries of arrays.
        cut_arrays: Those that have lost entries. What is left of them keeps its labels.
        words: The columns of text, which may be categories, where the caller asked for them.
        rows_at: Gives whole rows of the source, where those hold more than `values` can.
        index: The labels of the rows, if the source is a data frame.
        accuracy: The errors that a netCDF file states for these very rows, as in `Result`.
    """

    values: Array
    names: tuple[str, ...] | None = None
    weights: Array | None = None
    points: Array | None = None
    first_index: int = 0
    has_arrays: bool = False
    annotations: Annotations = field(default_factory=Annotations)
    cut_arrays: frozenset[str] = frozenset()
    words: Mapping[str, "pd.Series[Any]"] = field(default_factory=dict)
    rows_at: Callable[[Rows], "pd.DataFrame"] | None = None
    index: "pd.Index[Any] | None" = None
    accuracy: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of_columns(
        cls, values: Array, names: Sequence[str], chosen: Sequence[int], weights: Array | None
    ) -> "Table":
        """The `chosen` columns of a file or a frame, whose `names` tell the rest."""
        kept = _unless_default([names[j] or f"x[{j}]" for j in chosen])
        if kept is None and chosen:
            return cls(values, None, weights)
        kept = kept or ()
        first_index = int(not any(0 in split_label(name)[1] for name in kept))
        is_cmdstan = "lp__" in names
        return cls(
            values, kept, weights, None, first_index, is_cmdstan, cut_arrays=_cut(names, kept)
        )

    @classmethod
    def of_draws(cls, draws: Mapping[str, Any], first_index: int = 0) -> "Table":
        arrays = {str(name): as_array(f"'{name}'", values) for name, values in draws.items()}
        lengths = {name: len(array) if array.ndim else None for name, array in arrays.items()}
        if len(set(lengths.values())) != 1 or None in lengths.values():
            raise ValueError(f"each array must have one row for each draw, not {lengths}")
        for name, values in draws.items():
            warn_if_rounded(f"'{name}'", values)
        shapes = shapes_of(arrays)
        blocks = list(map(as_matrix, arrays.values()))
        values = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
        is_unnamed = first_index == 0 and shapes == {"x": values.shape[1:]}
        names = None if is_unnamed else _unless_default(labels_of(shapes, first_index))
        return cls(values, names, first_index=first_index, has_arrays=True)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.names if self.names is not None else default_names(self.values.shape[1])

    def draws(self, values: Array) -> Draws:
        """Names the columns of `values`, (k, m), as this table's are named."""
        if self.names is None:
            return {"x": values}
        if any(split_label(name)[1] for name in self.names):
            arrays = gather(self.names, values, self.first_index, self.cut_arrays)
            if (
                self.has_arrays
                or tuple(labels_of(shapes_of(arrays), self.first_index)) == self.names
            ):
                return arrays
        return dict(zip(self.names, values.T, strict=True))

    def frame_at(self, rows: Rows) -> "pd.DataFrame":
        """Whole rows of the source."""
        import pandas as pd

        if self.rows_at is not None:
            return self.rows_at(rows)
        return pd.DataFrame(self.values[rows], index=pd.Index(rows), columns=list(self.labels))

    @cached_property
    def ticks(self) -> Ticks:
        return Ticks(self.labels, self.first_index, self.annotations.posterior)

    def known(self, columns: Columns) -> Columns:
        """`columns`, with "a[0]" for "a[Boston]"."""
        if columns is None:
            return None
        labels: dict[str | int, str] = {text: label for label, text in self.ticks.shown.items()}
        return [
            labels.get(c, c) for c in ([columns] if isinstance(columns, str | int) else columns)
        ]

    def select(self, source: str, columns: Sequence[str | int] | str) -> "Table":
        return self.take_columns(find_columns(source, self.labels, columns))

    def take_columns(self, positions: Sequence[int]) -> "Table":
        if list(positions) == list(range(self.values.shape[1])):
            return self
        labels = self.labels
        names = tuple(labels[j] for j in positions)
        cut = self.cut_arrays | _cut(labels, names)
        return replace(
            self, values=self.values.take(positions, axis=1), names=names, cut_arrays=cut
        )

    def find(self, labels: Sequence[str]) -> list[int | None]:
        """The position of each label, which may be spelled "m[1,2]" or "m.1.2"."""
        positions = {split_label(label): j for j, label in enumerate(self.labels)}
        return [positions.get(split_label(label)) for label in labels]

    def require_finite(self, source: str) -> None:
        if not np.isfinite(self.values).all():
            row, column = np.argwhere(~np.isfinite(self.values))[0]
            raise ValueError(
                f"{source} has {self.values[row, column]} in row {row} (counting from 0), "
                f"column '{self.labels[column]}'"
            )


@lru_cache(maxsize=4)
def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x[{j}]" for j in range(count))


def _cut(labels: Sequence[str], kept: Sequence[str]) -> frozenset[str]:
    return frozenset(split_label(label)[0] for label in set(labels) - set(kept))


def _unless_default(names: Sequence[str]) -> tuple[str, ...] | None:
    is_default = all(name == f"x[{j}]" for j, name in enumerate(names))
    return None if is_default else tuple(names)


def find_columns(source: str, names: Sequence[str], wanted: Sequence[str | int] | str) -> list[int]:
    """The positions of labels, variables, patterns or numbers, in the order given."""
    patterns = [wanted] if isinstance(wanted, str | int) else wanted
    return list(dict.fromkeys(j for item in patterns for j in _matches(source, names, item)))


def _matches(source: str, names: Sequence[str], wanted: str | int) -> list[int]:
    if not isinstance(wanted, str):
        found = [int(wanted)] if 0 <= wanted < len(names) else []
    elif wanted in names:
        found = [j for j, name in enumerate(names) if name == wanted]
    else:
        key = split_label(wanted)
        found = [
            j
            for j, (name, label) in enumerate(zip(names, map(split_label, names), strict=True))
            if label == key or label[0] == wanted or fnmatchcase(name, wanted)
        ]
        if not found and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            found = [int(wanted) - 1]
    if not found:
        raise ValueError(f"{source} has no column {wanted!r}. It has {listing(names)}")
    return found


def match_columns(
    x: Table, y: Table, x_source: str = "x", y_source: str = "y"
) -> tuple[Table, Table]:
    """Both tables with the same columns in the same order: by name if both have names."""
    y = relabelled(y, x)
    if x.names is None or y.names is None:
        if x.values.shape[1] == y.values.shape[1]:
            return x, y
        if (
            not (set(x.labels) < set(y.labels) or set(y.labels) < set(x.labels))
            or x.names == y.names
        ):
            raise ValueError(
                f"{x_source} has {len(x.labels)} columns, but {y_source} has {len(y.labels)}"
            )
    if x.names == y.names and x.first_index == y.first_index:
        return x, y
    in_y = y.find(_as_counted_in(y, x))
    shared = {i: j for i, j in enumerate(in_y) if j is not None}
    only_x = [label for i, label in enumerate(x.labels) if i not in shared]
    only_y = [y.labels[j] for j in sorted(set(range(len(y.labels))) - set(shared.values()))]
    if only_x and only_y:
        raise ValueError(
            f"only {x_source} has {listing(only_x)}, and only {y_source} has {listing(only_y)}. "
            "Choose the columns to use"
        )
    if only_x or only_y:
        source = x_source if only_x else y_source
        warn_of_input(f"only {source} has {listing(only_x or only_y)}: left out")
    return x.take_columns(list(shared)), y.take_columns(list(shared.values()))


def relabelled(y: Table, x: Table) -> Table:
    """y with each entry under the label that x has for the same coordinates."""
    if not (x.annotations.posterior.coords or y.annotations.posterior.coords):
        return y
    names = y.ticks.labels_as_in(x.ticks)
    if names == y.labels:
        return y
    if x.names is None:  # which would be matched by position
        if strangers := [name for name in names if name not in x.labels]:
            raise ValueError(f"only one of the tables has {listing(strangers)}")
        order = sorted(range(len(names)), key=lambda j: split_label(names[j]))
        y, names = y.take_columns(order), tuple(names[j] for j in order)
    return replace(y, names=names, annotations=Annotations())


def _as_counted_in(y: Table, x: Table) -> list[str]:
    """x's labels in y's terms, as one may count entries from 0 and the other from 1."""
    x_sizes, y_sizes = (Counter(split_label(label)[0] for label in t.labels) for t in (x, y))
    # A plain table that holds a part of an array does not show where its indices start.
    is_known = {
        name: (x.has_arrays and y.has_arrays) or size == y_sizes[name]
        for name, size in x_sizes.items()
    }
    shift = y.first_index - x.first_index
    return [shifted(label, shift if is_known[split_label(label)[0]] else 0) for label in x.labels]


def by_index(index: "pd.Index[Any] | None", name: str, values: Any) -> Any:
    """A series or a frame in the order of `index`, unless it has mere positions."""
    is_labelled = is_instance(values, "pandas", "Series") or is_instance(
        values, "pandas", "DataFrame"
    )
    if index is None or not is_labelled or values.index.equals(index):
        return values
    if values.index.is_unique and index.isin(values.index).all():
        return values.loc[index]
    if list(values.index) != list(range(len(values))):
        raise ValueError(f"the index of {name} does not have each label of the rows just once")
    return values


def listing(names: Sequence[str], most: int = 8) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f"'{name}'" for name in names[:most]) + rest


def warn_if_rounded(source: str, values: Any) -> None:
    is_long = isinstance(values, np.ndarray) and values.dtype.kind in "iu" and values.size > 0
    if is_long and max(int(values.max()), -int(values.min())) > LARGEST_EXACT_INTEGER:
        warn_of_input(f"{source} has integers with too many digits for a 64-bit float: rounded")


def warn_of_input(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)
