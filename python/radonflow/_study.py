"""How a method's error falls with the number of points, beside that of independent draws."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radonflow import _core
from radonflow._arguments import Array, as_count, as_number, as_seed, thread_limit
from radonflow._compress import quantize
from radonflow._inputs import as_table
from radonflow._methods import METHODS, Method
from radonflow._result import Result
from radonflow._sample import sample
from radonflow._target import Target
from radonflow.targets import Distribution

Maker = Callable[[int, int], ArrayLike | Result]


@dataclass(frozen=True, eq=False, repr=False)
class ErrorCurve:
    """`errors` (sizes, repeats), and the least-squares line of the log of their mean on log n.

    `slope_error` comes from the residuals, so it grows with curvature as well as noise.
    """

    sizes: NDArray[np.int64]
    errors: Array
    slope: float
    intercept: float
    slope_error: float

    def __repr__(self) -> str:
        return f"ErrorCurve(slope {self.slope:.2f} ± {self.slope_error:.2f})"


@dataclass(frozen=True)
class Study:
    """`random` is None for a target that cannot give independent draws."""

    optimised: ErrorCurve
    random: ErrorCurve | None


def _unweighted(draws: Any) -> Array:
    table = as_table("target", draws)
    if table.weights is not None:
        raise ValueError("the target's draws must weigh the same. Thin them first")
    return table.values


def _maker(method: Maker | Method | str, target: Target | Array) -> Maker:
    if isinstance(method, str) and not (
        isinstance(target, Target) and (method == "auto" or method in METHODS)
    ):
        return lambda n, seed: quantize(target, n, method=method, seed=seed)
    if isinstance(method, str | Method) and isinstance(target, Target):
        return lambda n, seed: sample(target, n, method=method, seed=seed)
    if not callable(method):
        raise TypeError(f"method must be a name, a function, or a flow with a Target: {method!r}")
    return method


def _drawer(target: Target | Array) -> Maker | None:
    if isinstance(target, Target):
        return target.draw if isinstance(target, Distribution) else None
    return lambda n, seed: np.random.default_rng(seed).choice(target, n)


def study(
    method: Maker | Method | str,
    target: Target | ArrayLike,
    measure: Callable[..., float],
    sizes: Iterable[int] = (8, 16, 32, 64, 128, 256),
    *,
    repeats: int = 3,
    seed: int = 0,
    threads: int | None = None,
) -> Study:
    """The error of `method` and of independent draws against n, and the slope of each.

    Args:
        method: A method of `sample` or of `quantize`, or a function of (n, seed) that returns
            points (n, d) or a `Result`.
        target: A target, or many draws (m, d).
        measure: A function of (points, target), such as `mmd`. It also gets `x_weights=` if a
            result has unequal weights.
        sizes: At least three values of n.
        repeats: Runs at each size, each with a seed of its own.
        seed: Fixes those seeds, so two studies can share a cached method.
        threads: At most this many. By default every core that the process may use.
    """
    if not callable(measure):
        raise TypeError(f"measure must be a function such as radonflow.mmd, not {measure!r}")
    law = target if isinstance(target, Target) else _unweighted(target)
    makers = [make for make in (_maker(method, law), _drawer(law)) if make is not None]
    counts = [as_count("each of sizes", size) for size in sizes]

    def error(found: ArrayLike | Result) -> float:
        weights: dict[str, Any] = {}
        if isinstance(found, Result):
            weights = {"x_weights": found.weights} if np.ptp(found.weights) > 0 else {}
            found = found.points
        return as_number("the value of measure", measure(found, law, **weights))

    options = _core.StudyOptions(counts, as_count("repeats", repeats), as_seed(seed))
    with thread_limit(threads):
        fits = _core.error_curves(
            lambda n, seed: np.array([error(make(n, seed)) for make in makers]), options
        )
    optimised, *random = (
        ErrorCurve(
            np.array(counts), np.array(fit.errors), fit.slope, fit.intercept, fit.slope_error
        )
        for fit in fits
    )
    return Study(optimised, random[0] if random else None)
