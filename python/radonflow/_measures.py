"""MMD, the kernel Stein discrepancy and the energy distance. docs/methods.md has the formulas."""

from collections.abc import Callable
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from radonflow import _core
from radonflow._arguments import Array, as_kernel, as_vector, thread_limit
from radonflow._columns import Choice
from radonflow._core import Kernel
from radonflow._inputs import DrawsLike, as_table, read_weighted, scores_for
from radonflow._result import Result
from radonflow._target import Target
from radonflow._weighted import as_weighted_sets

Value = TypeVar("Value")


def mmd(
    x: DrawsLike,
    y: DrawsLike | Target,
    kernel: Kernel | None = None,
    *,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> float:
    """The maximum mean discrepancy, (E k(X, X′) − 2 E k(X, Y) + E k(Y, Y′))^½.

    Args:
        x: Points (n, d), or anything else that `compare` takes, with its own weights.
        y: The same, or a Gaussian, Gaussian mixture or unit cube target.
        kernel: By default Gaussian. A missing bandwidth is the median distance within both sets
            together, or within the target.
        x_weights: (n,), rescaled to sum to 1. By default equal.
        y_weights: (m,), likewise.
        threads: At most this many. By default every core that the process may use.
    """
    return _between(_core.mmd, x, y, kernel, x_weights, y_weights, threads)


def mmd_squared_unbiased(
    x: DrawsLike,
    y: DrawsLike | Target,
    kernel: Kernel | None = None,
    *,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> float:
    """The square of `mmd` without each point's pair with itself. It may be negative."""
    return _between(_core.mmd_squared_unbiased, x, y, kernel, x_weights, y_weights, threads)


def mmd_squared_gradient(
    x: DrawsLike,
    y: DrawsLike | Target,
    kernel: Kernel | None = None,
    *,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> Array:
    """The gradient (n, d) in x of the square of `mmd`, at a fixed bandwidth."""
    return _between(_core.mmd_squared_gradient, x, y, kernel, x_weights, y_weights, threads)


def energy_distance(
    x: DrawsLike,
    y: DrawsLike | Target,
    *,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> float:
    """(2 E|X − Y| − E|X − X′| − E|Y − Y′|)^½, which needs no bandwidth.

    The arguments are those of `mmd`, but the unit cube has no closed form here.
    """
    return _between(_core.energy_distance, x, y, None, x_weights, y_weights, threads)


def energy_squared_unbiased(
    x: DrawsLike,
    y: DrawsLike | Target,
    *,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> float:
    """The square of `energy_distance` without each point's pair with itself. It may be negative."""
    return _between(_core.energy_squared_unbiased, x, y, None, x_weights, y_weights, threads)


def energy_squared_gradient(
    x: DrawsLike,
    y: DrawsLike | Target,
    *,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> Array:
    """The gradient (n, d) in x of the square of `energy_distance`."""
    return _between(_core.energy_squared_gradient, x, y, None, x_weights, y_weights, threads)


def ksd(
    x: DrawsLike,
    scores_or_target: ArrayLike | Target,
    kernel: Kernel | None = None,
    *,
    x_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> float:
    """The kernel Stein discrepancy, (Σ_ij w_i w_j k_π(x_i, x_j))^½. It needs only the score.

    Args:
        x: Points (n, d) on the unconstrained scale, or a result, with its weights.
        scores_or_target: The score (n, d) at each point, or a target to evaluate.
        kernel: By default IMQ. A missing bandwidth is the median distance within x. The Laplace
            kernel, and Matérn kernels with nu ≤ 1, are too rough.
        x_weights: (n,), rescaled to sum to 1. By default equal.
        threads: At most this many. By default every core that the process may use.
    """
    return _stein(_core.ksd, x, scores_or_target, kernel, x_weights, threads)


def ksd_squared_unbiased(
    x: DrawsLike,
    scores_or_target: ArrayLike | Target,
    kernel: Kernel | None = None,
    *,
    x_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> float:
    """The square of `ksd` without each point's pair with itself. It may be negative."""
    return _stein(_core.ksd_squared_unbiased, x, scores_or_target, kernel, x_weights, threads)


def ksd_squared_gradient(
    x: DrawsLike,
    target: Target,
    kernel: Kernel | None = None,
    *,
    x_weights: ArrayLike | None = None,
    threads: int | None = None,
) -> Array:
    """The gradient (n, d) in x of the square of `ksd`, at a fixed bandwidth.

    It takes the Hessian of the log density from differences of scores.
    """
    if not isinstance(target, Target):
        raise TypeError(f"target must be a radonflow.Target, not {type(target).__name__}")
    return _stein(_core.ksd_squared_gradient, x, target, kernel, x_weights, threads)


def median_distance(x: DrawsLike, *, threads: int | None = None) -> float:
    """The exact median of the distances between distinct rows of x (n, d), in O(n·d) memory."""
    with thread_limit(threads):
        return _core.median_distance(as_table("x", x).values)


def _between(
    measure: Callable[[Array, Any, _core.MeasureOptions], Value],
    x: DrawsLike,
    y: DrawsLike | Target,
    kernel: Kernel | None,
    x_weights: ArrayLike | None,
    y_weights: ArrayLike | None,
    threads: int | None,
) -> Value:
    points, other, a, b = as_weighted_sets(x, y, x_weights, y_weights)
    with thread_limit(threads):
        return measure(points, other, _core.MeasureOptions(as_kernel(kernel), a, b))


def _stein(
    measure: Callable[[Array, Any, _core.MeasureOptions], Value],
    x: DrawsLike,
    scores: ArrayLike | Target,
    kernel: Kernel | None,
    x_weights: ArrayLike | None,
    threads: int | None,
) -> Value:
    other: Any
    if isinstance(scores, Target):
        points, other, a, b = as_weighted_sets(x, scores, x_weights, None)
    else:
        if isinstance(x, Result):
            x_weights = x.weights if x_weights is None else x_weights
            x = x.points
        table = read_weighted("x", x, x_weights, Choice())
        points, other = table.values, scores_for(table, scores)
        a, b = as_vector("x_weights", table.weights), as_vector("y_weights", None)
    with thread_limit(threads):
        return measure(points, other, _core.MeasureOptions(as_kernel(kernel), a, b))
