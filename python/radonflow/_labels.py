"""Between named arrays, each (n, ...), and columns with one label for each scalar."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Draws: TypeAlias = dict[str, NDArray[Any]]

# Stan writes m[1,2] as m.1.2, and a complex entry as z.1.real. In t.1:2.3, the name is t.1:2.
_DOTTED = re.compile(r"(?P<name>.*?)(?P<index>(?:\.\d+)*)(?P<part>\.real|\.imag|)", re.DOTALL)
_BRACKETED = re.compile(r"(?P<name>.+?)(?P<part>\.real|\.imag|)\[(?P<index>\d+(?:, ?\d+)*)\]")


def split_label(label: str) -> tuple[str, tuple[int, ...]]:
    """("m", (1, 2)) from "m[1,2]" or "m.1.2"."""
    if "." not in label and "[" not in label:
        return label, ()
    match = _BRACKETED.fullmatch(label) or _DOTTED.fullmatch(label)
    assert match, "the dotted form matches any text"
    return match["name"] + match["part"], tuple(map(int, re.findall(r"\d+", match["index"])))


def bracketed(name: str, index: Sequence[int]) -> str:
    return f"{name}[{','.join(map(str, index))}]" if index else name


def shifted(label: str, shift: int) -> str:
    name, index = split_label(label)
    return bracketed(name, [i + shift for i in index])


def dotted(name: str, index: Sequence[int]) -> str:
    stem = name.removesuffix(".real").removesuffix(".imag")
    return stem + "".join(f".{i}" for i in index) + name[len(stem) :]


def scatter(draws: Mapping[str, NDArray[Any]], first_index: int) -> Draws:
    """One (n,) array for each scalar, last index fastest."""
    return {
        bracketed(name, [i + first_index for i in index]): values[:, *index]
        for name, values in draws.items()
        for index in np.ndindex(values.shape[1:])
    }


def gather(labels: Sequence[str], values: NDArray[Any], first_index: int = 1) -> Draws:
    """Puts the columns of `values` into arrays. Those of an incomplete array stay as they are."""
    entries: dict[str, dict[int, tuple[int, ...]]] = {}
    for column, label in enumerate(labels):
        name, index = split_label(label)
        entries.setdefault(name, {})[column] = tuple(i - first_index for i in index)
    draws = {}
    for name, indices in entries.items():
        columns = sorted(indices, key=indices.__getitem__)
        shape = tuple(i + 1 for i in indices[columns[-1]])
        is_complete = math.prod(shape) == len(columns) and all(
            indices[column] == index
            for column, index in zip(columns, np.ndindex(shape), strict=True)
        )
        if is_complete:
            draws[name] = values.take(columns, axis=1).reshape(len(values), *shape)
        else:
            draws |= {labels[column]: values[:, column].copy() for column in indices}
    return draws
