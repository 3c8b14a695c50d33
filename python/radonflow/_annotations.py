"""What goes with a result's draws: named dimensions, their labels, and ArviZ's other groups."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from radonflow._labels import Draws, Shapes, split_label

Dims: TypeAlias = Mapping[str, Sequence[str | None]]


@dataclass(frozen=True, eq=False)
class Group:
    """Named arrays, as in an xarray Dataset.

    Attributes:
        values: With `by_draw`, each has a first axis that runs over the result's points.
        dims: The names of each array's other axes, where they have any.
        coords: The labels along each dimension. One that `dims` lists labels another's axes.
    """

    values: Draws = field(default_factory=dict)
    dims: Dims = field(default_factory=dict)
    coords: Draws = field(default_factory=dict)
    by_draw: bool = False

    def axes_of(self, name: str, shape: Sequence[int]) -> list[str]:
        """ArviZ's default name stands in where none is known, or the labels no longer fit."""
        known = self.dims.get(name, ())
        dims = known if len(known) == len(shape) else [None] * len(shape)
        return [
            dim if dim and len(self.coords.get(dim, range(size))) == size else f"{name}_dim_{k}"
            for k, (dim, size) in enumerate(zip(dims, shape, strict=True))
        ]


@dataclass(frozen=True, eq=False)
class Annotations:
    """All that `to_arviz` needs beside the draws.

    Attributes:
        posterior: The dimensions and labels of the draws, whose values the result holds.
        groups: Such as "observed_data", "sample_stats" and "log_likelihood".
        costly_likelihood: Gives a log-likelihood that was too large to keep. It is not stored.
    """

    posterior: Group = field(default_factory=Group)
    groups: Mapping[str, Group] = field(default_factory=dict)
    costly_likelihood: Callable[[], Group] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Annotations, (self.posterior, self.groups)

    def take(self, rows: NDArray[np.int64] | None) -> "Annotations":
        """For these rows of the draws, or with None for points that are none of them."""

        def taken(group: Group) -> Group:
            values = {name: array[rows] for name, array in group.values.items() if group.by_draw}
            return replace(group, values=values) if group.by_draw else group

        kept = {k: taken(g) for k, g in self.groups.items() if rows is not None or not g.by_draw}
        whole = self.costly_likelihood
        part = None if whole is None or rows is None else lambda: taken(whole())
        return Annotations(self.posterior, kept, part)

    @property
    def log_density(self) -> NDArray[Any] | None:
        """At each point, on the unconstrained scale."""
        return self.groups.get("sample_stats", Group()).values.get("lp")

    def with_log_density(self, log_density: NDArray[Any]) -> Self:
        statistics = Group({"lp": log_density}, by_draw=True)
        return replace(self, groups={**self.groups, "sample_stats": statistics})

    def labelled(
        self, shapes: Shapes, coords: Mapping[str, Any] | None = None, dims: Dims | None = None
    ) -> "Annotations":
        """With a user's labels, in every group. `shapes` are those of the draws."""
        labels = {dim: as_labels(values) for dim, values in (coords or {}).items()}
        axes = {k: [v] if isinstance(v, str) else list(v) for k, v in (dims or {}).items()}

        def of(group: Group) -> Group:
            return replace(group, dims={**group.dims, **axes}, coords=group.coords | labels)

        posterior = of(self.posterior)
        found = {
            name: array.shape[group.by_draw :]
            for group in self.groups.values()
            if not group.by_draw
            for name, array in group.values.items()
        } | dict(shapes)
        for name, named in axes.items():
            if name not in found:
                raise ValueError(f"dims has {name!r}, which is not a variable of the model")
            if len(named) != len(found[name]):
                raise ValueError(f"dims gives {name} the axes {named}, but it is {found[name]}")
        for name, shape in found.items():
            for dim, size in zip(posterior.dims.get(name, ()), shape, strict=False):
                if dim in labels and len(labels[dim]) != size:
                    raise ValueError(
                        f"coords has {len(labels[dim])} labels for {dim}, but {name} has {size}"
                    )
        costly = self.costly_likelihood
        groups = {name: of(group) for name, group in self.groups.items()}
        return Annotations(posterior, groups, None if costly is None else lambda: of(costly()))

    def shown(self, labels: Iterable[str], shapes: Shapes, first_index: int) -> list[str]:
        """Each label as users know it: "a[Boston]" for "a[0]"."""
        ticks = {
            name: [self._ticks(dim) for dim in self.posterior.axes_of(name, shapes[name])]
            for name in shapes.keys() & self.posterior.dims.keys()
        }

        def of(label: str) -> str:
            name, index = split_label(label)
            if not index or name not in ticks:
                return label
            along = zip(ticks[name], index, strict=True)
            return f"{name}[{','.join(t[i - first_index] if t else str(i) for t, i in along)}]"

        return list(map(of, labels)) if ticks else list(labels)

    def _ticks(self, dim: str) -> list[str] | None:
        labels = self.posterior.coords.get(dim, np.empty(0))
        is_dated = labels.dtype.kind == "M"
        ticks = list(map(str, np.datetime_as_string(labels, "auto") if is_dated else labels))
        return ticks if len(set(ticks)) == len(ticks) else None

    def stored(self) -> tuple[Any, Draws]:
        """An entry for a container's header, and arrays whose names begin with "annotation_"."""
        arrays: Draws = {}

        def keep(array: NDArray[Any]) -> str:
            key = f"annotation_{len(arrays)}{'_parquet' * array.dtype.hasobject}"
            arrays[key] = _as_parquet(array) if array.dtype.hasobject else array
            return key

        def describe(group: Group) -> dict[str, Any]:
            return {
                "values": {name: [keep(a), a.shape] for name, a in group.values.items()},
                "coords": {name: [keep(a), a.shape] for name, a in group.coords.items()},
                "dims": {name: list(dims) for name, dims in group.dims.items()},
                "by_draw": group.by_draw,
            }

        named = {"posterior": self.posterior, **self.groups}
        return {name: describe(group) for name, group in named.items()}, arrays

    @classmethod
    def restored(cls, entry: Any, arrays: Draws) -> Self:
        """The inverse of `stored`. A file from before annotations has None for the entry."""

        def found(places: dict[str, Any]) -> Draws:
            return {
                name: _from_parquet(arrays[key]).reshape(shape) if "parquet" in key else arrays[key]
                for name, (key, shape) in places.items()
            }

        groups = {
            name: Group(found(part["values"]), part["dims"], found(part["coords"]), part["by_draw"])
            for name, part in (entry or {}).items()
        }
        return cls(groups.pop("posterior", Group()), groups)


def as_labels(values: Any) -> NDArray[Any]:
    """One label for each entry, also for a tuple. Among text, numbers become text too."""
    import pandas as pd

    labels = np.asarray(pd.Index(values, tupleize_cols=False))
    is_text = labels.dtype.hasobject and any(isinstance(label, str) for label in labels)
    return labels.astype(str) if is_text else labels


def _as_parquet(objects: NDArray[Any]) -> NDArray[np.uint8]:
    """Parquet keeps dates, time zones, periods and intervals. Anything else becomes text."""
    import pandas as pd
    import pyarrow

    entries = objects.ravel().tolist()
    are_tuples = all(isinstance(entry, tuple) for entry in entries)
    try:
        frame = pd.DataFrame(entries).add_prefix("_") if are_tuples else pd.DataFrame({"": entries})
        content = frame.to_parquet()
    except pyarrow.ArrowException:
        content = pd.DataFrame({"": list(map(str, entries))}).to_parquet()
    return np.frombuffer(content, np.uint8)


def _from_parquet(content: NDArray[np.uint8]) -> NDArray[Any]:
    import pandas as pd

    frame = pd.read_parquet(io.BytesIO(content.tobytes()))
    return (frame[""] if "" in frame else pd.MultiIndex.from_frame(frame)).to_numpy(object)
