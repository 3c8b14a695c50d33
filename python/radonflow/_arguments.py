"""Converts users' arguments to what the C++ core takes. The core checks their values."""

import operator
import os
import sys
from importlib.util import find_spec
from typing import SupportsFloat, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radonflow import _core

Array: TypeAlias = NDArray[np.float64]
PathLike: TypeAlias = str | os.PathLike[str]

# The core takes an empty array for none.
NO_VECTOR, NO_MATRIX = np.empty(0), np.empty((0, 0))


def is_instance(item: object, package: str, kind: str) -> bool:
    """Without importing the package, which has no instances unless it is imported already."""
    found = vars(sys.modules[package]).get(kind) if package in sys.modules else None
    return isinstance(found, type) and isinstance(item, found)


def as_array(name: str, values: ArrayLike) -> Array:
    if type(values) is not np.ndarray and is_instance(values, "numpy.ma", "MaskedArray"):
        for row, *_ in np.argwhere(np.atleast_1d(np.ma.getmaskarray(np.ma.asarray(values))))[:1]:
            raise ValueError(
                f"{name} has a masked value in row {row} (counting from 0). "
                "Drop such rows, or fill them"
            )
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"they are {'complex' if array.dtype.kind == 'c' else 'times'}")
        return np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be an array of real numbers: {error}") from None


def as_points(name: str, values: ArrayLike) -> Array:
    """An (n, d) array. A 1-D array is n points in one dimension."""
    array = as_array(name, values)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have shape (n, d) or (n,), not {array.shape}")
    return array if array.ndim == 2 else array[:, None]


def as_optional_points(name: str, values: ArrayLike | None) -> Array:
    """An (n, d) array, which is empty for None."""
    if values is None:
        return NO_MATRIX
    points = as_points(name, values)
    if points.size == 0:
        raise ValueError(f"{name} is empty: its shape is {points.shape}")
    return points


def as_vector(name: str, values: ArrayLike | None) -> Array:
    """An (n,) array, which is empty for None."""
    if values is None:
        return NO_VECTOR
    array = as_array(name, values)
    if array.ndim > 1 or array.size == 0:
        raise ValueError(f"{name} must have shape (n,) with n at least 1, not {array.shape}")
    return array if array.ndim else array[None]


def as_directions(directions: ArrayLike | None) -> Array:
    """An (m, d) array, which is empty for None."""
    if directions is None:
        return NO_MATRIX
    array = as_array("directions", directions)
    if array.ndim != 2 or array.size == 0:
        raise ValueError(f"directions must have shape (m, d), not {array.shape}")
    return array


def as_number(name: str, value: SupportsFloat) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a number, not {value!r}") from None


def as_count(name: str, value: SupportsIndex, least: int = 1) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if count < least:
        raise ValueError(f"{name} must be at least {least}, not {count}")
    if count >= 2**63:
        raise ValueError(f"{name} must be below 2**63, not {count}")
    return count


def as_kernel(kernel: _core.Kernel | None) -> _core.Kernel | None:
    if kernel is None or isinstance(kernel, _core.Kernel):
        return kernel
    raise TypeError(f"kernel must be a kernel such as GaussianKernel(1.0), not {kernel!r}")


def as_seed(seed: SupportsIndex) -> int:
    return as_count("seed", seed, least=0)


def require_packages(feature: str, extra: str, *packages: str) -> None:
    if missing := [name for name in packages if find_spec(name) is None]:
        raise ImportError(f"{feature} needs {missing[0]}: pip install 'radonflow[{extra}]'")


class thread_limit:  # a generator would cost a small call a third of its time
    """Limits the core's threads within the block. None leaves the limit as it is."""

    def __init__(self, threads: int | None) -> None:
        self.limit = None if threads is None else min(as_count("threads", threads), 2**30)

    def __enter__(self) -> None:
        if self.limit:
            self.previous = _core.set_thread_limit(self.limit)

    def __exit__(self, *error: object) -> None:
        if self.limit:
            _core.set_thread_limit(self.previous)
