"""The entries of arrays by their coordinates, as in a[Boston], where the source gave any."""

from collections.abc import Sequence
from typing import TypeAlias

from radonflow._annotations import Group
from radonflow._labels import shifted, split_label

Entries: TypeAlias = dict[str, dict[str, str]]  # by label, the tick along each dimension


class Ticks:
    """Of a table's columns."""

    def __init__(self, labels: Sequence[str], first_index: int, known: Group) -> None:
        self.labels, self.first_index = labels, first_index
        self.variables: dict[str, Entries] = {}
        found = {
            dim: list(map(str, ticks)) for dim, ticks in known.coords.items() if ticks.ndim == 1
        }
        along = {dim: ticks for dim, ticks in found.items() if len(set(ticks)) == len(ticks)}
        for label in labels if along else ():
            name, index = split_label(label)
            dims = [str(dim or k) for k, dim in enumerate(known.dims.get(name, ()))]
            if len(dims) == len(index) and not along.keys().isdisjoint(dims):
                places = zip(dims, (i - first_index for i in index), strict=True)
                ticks = {dim: along[dim][i] if dim in along else str(i) for dim, i in places}
                self.variables.setdefault(name, {})[label] = ticks
        self.shown = {
            label: f"{name}[{','.join(ticks.values())}]"
            for name, entries in self.variables.items()
            for label, ticks in entries.items()
        }

    def labels_as_in(self, other: "Ticks") -> tuple[str, ...]:
        """Each entry under the label that `other` has for the same coordinates, or by them."""
        shift = self.first_index - other.first_index
        # A plain table may spell its columns as a summary does.
        spelled = {text: label for label, text in other.shown.items() if not split_label(text)[1]}
        renamed = {label: shifted(spelled[label], shift) for label in spelled.keys() & self.labels}
        plain = {label for label in other.labels if not split_label(label)[1]}
        renamed |= {label: text for label, text in self.shown.items() if text in plain}
        for name in self.variables.keys() & other.variables.keys():
            for label, found in _paired(self.variables[name], other.variables[name]).items():
                renamed[label] = shifted(found, shift) if found else f"{self.shown[label]} "
        return tuple(renamed.get(label, label) for label in self.labels)


def _paired(own: Entries, other: Entries) -> dict[str, str | None]:
    """Dimensions go by name if both sides have the same ones, and otherwise in order."""
    dims, other_dims = (list(next(iter(entries.values()))) for entries in (own, other))
    order = other_dims if set(dims) == set(other_dims) else dims
    # Mere positions, from 0 or 1, say nothing against other positions or against names.
    positional = [_are_positions(entries) for entries in (own, other)]
    ticks = (tick for entry in (*own.values(), *other.values()) for tick in entry.values())
    if order == dims and (
        all(positional) or (any(positional) and not all(map(str.isdecimal, ticks)))
    ):
        return {}
    places = {tuple(entry.values()): label for label, entry in other.items()}
    return {label: places.get(tuple(entry[dim] for dim in order)) for label, entry in own.items()}


def _are_positions(entries: Entries) -> bool:
    pairs = [(split_label(label)[1], list(entry.values())) for label, entry in entries.items()]
    return any(
        all(ticks == [str(i + shift) for i in index] for index, ticks in pairs) for shift in (0, 1)
    )
