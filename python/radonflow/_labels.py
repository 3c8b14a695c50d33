"""Between named arrays, each (n, ...), and columns with one label for each scalar."""

import math
import re
from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise, product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Draws: TypeAlias = dict[str, NDArray[Any]]
Shapes: TypeAlias = Mapping[str, tuple[int, ...]]

# Stan writes m[1,2] as m.1.2, and a complex entry as z.1.real. In t.1:2.3, the name is t.1:2.
_DOTTED = re.compile(r"(?P<name>.*?)(?P<index>(?:\.\d+)*)(?P<part>\.real|\.imag|)", re.DOTALL)
_BRACKETED = re.compile(r"(?P<name>.+?)(?P<part>\.real|\.imag|)\[(?P<index>\d+(?:, ?\d+)*)\]")
_DIGITS = re.compile(r"\d+")


@lru_cache(maxsize=2**15)  # a label is split several times on its way from a file to a result
def split_label(label: str) -> tuple[str, tuple[int, ...]]:
    """("m", (1, 2)) from "m[1,2]" or "m.1.2"."""
    if "." not in label and "[" not in label:
        return label, ()
    match = _BRACKETED.fullmatch(label) or _DOTTED.fullmatch(label)
    assert match, "the dotted form matches any text"
    return match["name"] + match["part"], tuple(map(int, _DIGITS.findall(match["index"])))


def bracketed(name: str, index: Sequence[int]) -> str:
    return f"{name}[{','.join(map(str, index))}]" if index else name


def shifted(label: str, shift: int) -> str:
    name, index = split_label(label)
    return bracketed(name, [i + shift for i in index])


def dotted(name: str, index: Sequence[int]) -> str:
    stem = name.removesuffix(".real").removesuffix(".imag")
    return stem + "".join(f".{i}" for i in index) + name[len(stem) :]


def labels_of(shapes: Shapes, first_index: int) -> list[str]:
    """One for each scalar, last index fastest."""
    labels = []
    for name, shape in shapes.items():
        indices = product(*(map(str, range(first_index, first_index + size)) for size in shape))
        labels += [f"{name}[{','.join(index)}]" for index in indices] if shape else [name]
    return labels


def shapes_of(draws: Mapping[str, NDArray[Any]]) -> Shapes:
    return {name: values.shape[1:] for name, values in draws.items()}


def as_matrix(values: NDArray[Any]) -> NDArray[Any]:
    """A column for each scalar of an array (n, ...), in the order of `labels_of`."""
    return values.reshape(len(values), math.prod(values.shape[1:]))


def gather(
    labels: Sequence[str], values: NDArray[Any], first_index: int = 1, cut: Container[str] = ()
) -> Draws:
    """Puts the columns of `values` into arrays. Those of a cut or incomplete one stay apart."""
    entries: dict[str, list[tuple[tuple[int, ...], int]]] = {}
    for column, (name, index) in enumerate(map(split_label, labels)):
        entries.setdefault(name, []).append((index, column))
    draws: Draws = {}
    for name, found in entries.items():
        indices, columns = zip(*sorted(found), strict=True)
        ranges = [range(first_index, last + 1) for last in indices[-1]]
        shape = [last + 1 - first_index for last in indices[-1]]
        if name in cut or math.prod(shape) != len(columns) or indices != tuple(product(*ranges)):
            draws |= {labels[column]: values[:, column] for _, column in found}
        elif columns == tuple(range(columns[0], columns[0] + len(columns))):
            draws[name] = values[:, columns[0] : columns[-1] + 1].reshape(len(values), *shape)
        else:
            draws[name] = values.take(columns, axis=1).reshape(len(values), *shape)
    return draws


def unpack(flat: Any, shapes: Shapes) -> dict[str, Any]:
    """Cuts the last axis of any library's array into named arrays."""
    ends = np.cumsum([0, *map(math.prod, shapes.values())]).tolist()
    leading = tuple(flat.shape[k] for k in range(flat.ndim - 1))
    return {
        name: flat[..., first:last].reshape((*leading, *shape))
        for (name, shape), (first, last) in zip(shapes.items(), pairwise(ends), strict=True)
    }
