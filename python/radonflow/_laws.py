"""SciPy's distributions as something to quantize: one, a list or a dict of them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from radonflow._arguments import Array
from radonflow._table import Table

Quantiles = Callable[[Array], Array]


@dataclass(frozen=True)
class Laws:
    """Independent scalars by their quantile functions, or else many draws.

    Attributes:
        table: The draws. Beside `quantiles` it holds a few of their values, which name the columns.
    """

    table: Table
    quantiles: list[Quantiles]


def _is_law(item: Any) -> bool:
    return any(kind.__module__.startswith("scipy.stats.") for kind in type(item).__mro__)


def as_laws(source: Any, n: int, seed: int) -> Laws | None:
    """None for anything else. A number among laws is an input that does not vary."""
    is_named = isinstance(source, Mapping)
    items = (
        source
        if is_named
        else dict(enumerate(source if type(source) in (list, tuple) else [source]))
    )
    if not any(map(_is_law, items.values())):
        return None
    inverses = {key: _inverse_of(key, law) for key, law in items.items()}
    if None in inverses.values():
        random = np.random.default_rng(seed)
        width = sum(_draw(items[key], inverses[key], 2, random)[0].size for key in items)
        count = max(8 * n, min(max(1024 * n, 2**15), 2**18, 2**24 // width))
        draws = {key: _draw(items[key], inverses[key], count, random) for key in items}
        return Laws(_table_of(draws, is_named), [])

    probes, quantiles = {}, []
    for key, inverse in inverses.items():
        assert inverse is not None
        probes[key] = _at_levels(inverse, np.linspace(0.01, 0.99, 9))
        if not np.isfinite(probes[key]).all():
            raise ValueError(f"the law {key!r} has no quantiles: check its parameters")
        quantiles += _entries_of(inverse, math.prod(probes[key].shape[1:]))
    return Laws(_table_of(probes, is_named), quantiles)


def _inverse_of(key: Any, law: Any) -> Quantiles | None:
    """None for a multivariate law."""
    if isinstance(law, int | float):
        return lambda levels: np.full(np.shape(levels), float(law))
    if not _is_law(law):
        raise TypeError(f"{key!r} must be a scipy.stats law as the others are, or a number")
    inverse: Quantiles | None = getattr(law, "ppf", None) or getattr(law, "icdf", None)
    if getattr(law, "numargs", 0) or not (
        inverse or hasattr(law, "rvs") or hasattr(law, "resample")
    ):
        raise TypeError(f"the law {key!r} lacks its parameters: give them, as in stats.gamma(2)")
    return inverse


def _at_levels(inverse: Quantiles, levels: Array) -> Array:
    """(levels, ...), where a law's parameters are arrays."""
    dimensions = np.ndim(inverse(np.array(0.5)))
    return np.asarray(inverse(levels.reshape(-1, *[1] * dimensions)), np.float64)


def _entries_of(inverse: Quantiles, count: int) -> list[Quantiles]:
    found: list[Array] = []  # every entry is asked for the same levels

    def entry(j: int, levels: Array) -> Array:
        if not found:
            found.append(_at_levels(inverse, np.array(levels)).reshape(len(levels), -1))
        return np.ascontiguousarray(found[0][:, j])

    return [partial(entry, j) for j in range(count)]


def _draw(law: Any, inverse: Quantiles | None, count: int, random: "np.random.Generator") -> Array:
    if inverse is not None:
        return inverse(random.random((count, *np.shape(inverse(np.array(0.5))))))
    if hasattr(law, "resample"):  # a kernel density estimate
        return np.asarray(law.resample(count, random).T)
    return np.asarray(law.rvs(size=count, random_state=random))


def _table_of(draws: Mapping[Any, Array], is_named: bool) -> Table:
    if is_named:
        return Table.of_draws(draws)
    if len(draws) == 1 and draws[0].ndim > 2:
        return Table.of_draws({"x": draws[0]})
    columns = [values.reshape(len(values), -1) for values in draws.values()]
    return replace(Table.of_draws({"x": np.hstack(columns)}), has_arrays=False)
