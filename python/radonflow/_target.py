"""Targets: distributions known through a log density, and usually its gradient."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial, wraps
from typing import Any, ParamSpec, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from radonflow import _core
from radonflow._annotations import Annotations
from radonflow._arguments import Array, as_array, as_count, as_points, thread_limit
from radonflow._labels import labels_of, shifted
from radonflow._table import Table, listing

Arguments = ParamSpec("Arguments")
Built = TypeVar("Built", bound="Target")


class _Callbacks(_core.Target):
    """What the core calls back into, once for each batch. Model adapters override its methods."""

    def constrain_batch(self, points: Array) -> Array:
        """The (n, m) values that users see, less any that are drawn at random."""
        return points

    def move_starts(self, around_zero: Array) -> Array:
        return around_zero


class PythonTarget(_Callbacks):
    """A log density with its score."""

    def __init__(self, fn: Callable[[Array], Any], dim: int, batched: bool = True) -> None:
        super().__init__(dim, True, False)
        self.fn = fn
        self.batched = batched

    def evaluate_batch(self, points: Array) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):  # samplers probe far out, and reject what is not finite
            return _checked(self.fn(points), points.shape) if self.batched else self._each(points)

    def _each(self, points: Array) -> tuple[Array, Array]:
        log_density, scores, shape = np.empty(len(points)), np.empty_like(points), points.shape[1:]
        for i, result in enumerate(map(self.fn, points)):  # fn may fill the same array each time
            log_density[i], scores[i] = (
                result if _is_plain(result, shape) else _checked(result, shape)
            )
        return log_density, scores


class PythonDensity(_Callbacks):
    """A log density alone. With `labels`, an error gets a note of the point that raised it."""

    def __init__(
        self,
        fn: Callable[[Array], Any],
        dim: int,
        batched: bool = True,
        labels: Sequence[str] = (),
        has_normal_prior: bool = False,
    ) -> None:
        super().__init__(dim, False, has_normal_prior)
        self.fn, self.batched, self.labels = fn, batched, labels

    def density_batch(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            if self.batched:
                return np.asarray(_checked_density(self._call(points), points.shape))
            return np.array([_checked_density(self._call(x), x.shape) for x in points])

    def _call(self, x: Array) -> Any:
        try:
            return self.fn(x.copy())  # it may overwrite its argument
        except Exception as error:
            if self.labels and (point := self._culprit(x)) is not None:
                values = (f"{k} = {v!r}" for k, v in zip(self.labels, point.tolist(), strict=True))
                error.add_note(f"The log density was called at {', '.join(values)}")
            raise

    def _culprit(self, x: Array) -> Array | None:
        """The point that raises, found in a batch by halving it."""
        if x.ndim == 1 or len(x) == 1:
            return x.ravel()
        for half in np.array_split(x, 2):
            try:
                self.fn(half.copy())
            except Exception:
                return self._culprit(half)
        return None


def _checked_density(result: Any, shape: tuple[int, ...]) -> Any:
    if isinstance(result, float) and len(shape) == 1:
        return result
    if result is None or (isinstance(result, tuple) and len(result) != math.prod(shape[:-1])):
        raise TypeError(f"the function must return the log density alone, not {result!r:.60}")
    values = as_array("the log density", result)
    if values.size != math.prod(shape[:-1]):
        hint = "batched=False if it takes one point" if len(shape) == 2 else "their sum"
        raise ValueError(
            f"for x of shape {shape}, the function must return a log density of shape "
            f"{shape[:-1]}, not {values.shape}. Give {hint}"
        )
    return values.reshape(shape[:-1])


def _is_plain(result: Any, shape: tuple[int, ...]) -> bool:
    """Whether one point's result is in the usual form, which needs no conversion."""
    if type(result) is not tuple or len(result) != 2 or not isinstance(result[0], float):
        return False
    score = result[1]
    return type(score) is np.ndarray and score.shape == shape and score.dtype.kind == "f"


def _checked(result: Any, shape: tuple[int, ...]) -> tuple[Array, Array]:
    if not isinstance(result, (tuple, list)) or len(result) != 2:
        raise TypeError(
            f"fn must return a pair (log density, score), not {type(result).__name__}. If there is "
            "no score, pass gradient=False"
        )
    log_density = as_array("the log density from fn", result[0])
    score = as_array("the score from fn", result[1])
    if shape[-1] == 1 and log_density.size == score.size == math.prod(shape):
        return log_density.reshape(shape[:-1]), score.reshape(shape)
    if (log_density.shape, score.shape) != (shape[:-1], shape):
        hint = ". If fn takes one point at a time, pass batched=False" if len(shape) == 2 else ""
        raise ValueError(
            f"for x of shape {shape}, fn must return a log density of shape {shape[:-1]} and a "
            f"score of shape {shape}, not {log_density.shape} and {score.shape}{hint}"
        )
    return log_density, score


class Target:
    """A distribution, given by an unnormalised log density and its gradient, the score.

    Args:
        fn: Maps x of shape (n, d) to the log density (n,) and the score (n, d). The score is
            ignored where the log density is −∞.
        dim: The dimension d.
        batched: If false, `fn` maps one point (d,) to a float and a score (d,).
        bounds: (lower, upper), each a number or d of them, with ±inf or None for no bound. `fn`
            sees only points inside; samplers work on an unconstrained scale.
        names: One for each coordinate. They become the keys of a result's `draws`.
        gradient: If false, `fn` gives the log density alone. Where there is a prior,
            `from_likelihood` is the better choice, since the prior shows where to look.
    """

    native: _core.Target
    names: tuple[str, ...] | None = None
    has_automatic_score = False
    first_index = 0  # in labels such as "x[0]"
    recipe: Callable[[], "Target"] | None = None  # builds it again, as on another machine

    def __init__(
        self,
        fn: Callable[[Array], Any],
        dim: int,
        *,
        batched: bool = True,
        bounds: tuple[Any, Any] | None = None,
        names: Sequence[str] | None = None,
        gradient: bool = True,
    ) -> None:
        if not callable(fn):
            raise TypeError(f"fn must be callable, not {type(fn).__name__}")
        dim = as_count("dim", dim)
        if names is not None:
            self.names = (names,) if isinstance(names, str) else tuple(map(str, names))
            if len(self.names) != dim or len(set(self.names)) != dim:
                raise ValueError(f"names must be {dim} different strings, not {names!r}")
        if gradient:
            self.native = PythonTarget(fn, dim, batched)
        else:
            self.native = PythonDensity(fn, dim, batched, self.names or labels_of({"x": (dim,)}, 0))
        if type(self) is Target:
            self.recipe = partial(
                Target, fn, dim, batched=batched, bounds=bounds, names=names, gradient=gradient
            )
        if bounds is not None:
            if len(bounds) != 2:
                raise ValueError(f"bounds must be a pair (lower, upper), not {len(bounds)} items")
            lower, upper = _bound(bounds[0], dim, -np.inf), _bound(bounds[1], dim, np.inf)
            self.native = _core.BoundedTarget(self.native, lower, upper)

    @classmethod
    def wrapping(cls, native: _core.Target) -> Self:
        """A target for one of the core's."""
        target = cls.__new__(cls)
        target.native = native
        return target

    def __reduce__(self) -> tuple[Callable[[], "Target"], tuple[()]]:
        if self.recipe is None:
            raise TypeError(f"cannot pickle this {type(self).__name__}: define its __reduce__")
        return self.recipe, ()

    def explain_rejections(self) -> str:
        """The model's own reason for the latest point of zero density, if it gave one."""
        return ""

    @property
    def dim(self) -> int:
        """The dimension d, on the unconstrained scale."""
        return self.native.dim

    def __repr__(self) -> str:
        return f"<Target in {self.dim} dimensions>"

    def __call__(self, x: ArrayLike, *, threads: int | None = None) -> tuple[Array, Array]:
        """The log density (n,) and score (n, d) at x (n, d), on the unconstrained scale."""
        with thread_limit(threads):
            return self.native.evaluate(self.as_points("x", x))

    def log_density(self, x: ArrayLike, *, threads: int | None = None) -> Array:
        """The log density (n,) alone, which a target without a gradient gives too."""
        with thread_limit(threads):
            return self.native.evaluate_density(self.as_points("x", x))

    def draws(self, points: ArrayLike, seed: int = 0) -> dict[str, Array]:
        """Named values on the constrained scale, each (n, ...). `seed` is for random ones."""
        values = self.native.constrain(self.as_points("points", points))
        if self.names is None:
            return {"x": values}
        return dict(zip(self.names, values.T, strict=True))

    def annotations(self, points: Array, log_density: Array | None = None) -> Annotations:
        """What a model knows beside its draws: labels, data and the pointwise log-likelihood.

        It evaluates no gradients if it is given the `log_density` at the points.
        """
        return Annotations()

    def unconstrain(self, values: ArrayLike) -> Array:
        """The points (n, d) whose constrained values are `values`, as `init=` takes them."""
        values = self.as_points("values", values)
        bounded = self.native
        return bounded.unconstrain(values) if isinstance(bounded, _core.BoundedTarget) else values

    def points_of(self, table: Table) -> Array:
        """A table's rows on the unconstrained scale. Its columns are matched by name."""
        if table.points is not None:
            return self.as_points("the points", table.points)
        return self.unconstrain(self._parameters_in(table))

    def parameter_labels(self) -> Sequence[str] | None:
        """The columns that `unconstrain` takes, if they have names."""
        return self.names

    def scalar_labels(self) -> Sequence[str]:
        """Those columns' names, or else "x[0]" and so on."""
        return self.parameter_labels() or labels_of({"x": (self.dim,)}, 0)

    def _parameters_in(self, table: Table) -> Array:
        labels = self.parameter_labels()
        if labels is None or table.names is None:
            return table.values
        # A source that counts entries from 0, as ArviZ does, may hold a Stan model's draws.
        positions = table.find(
            [shifted(label, table.first_index - self.first_index) for label in labels]
        )
        if None in positions:
            positions = table.find(labels)
        if missing := [label for label, j in zip(labels, positions, strict=True) if j is None]:
            raise ValueError(
                f"the draws lack the target's {listing(missing)}. Scores need every parameter, "
                "also where columns are chosen"
            )
        return table.values.take([j for j in positions if j is not None], axis=1)

    def as_points(self, name: str, x: ArrayLike) -> Array:
        """x as an (n, d) array, or an error that calls it `name`."""
        points = as_points(name, x)
        if points.shape[1] != self.dim or len(points) == 0:
            raise ValueError(f"{name} must have shape (n, {self.dim}), not {np.shape(x)}")
        return points


def picklable(factory: Callable[Arguments, Built]) -> Callable[Arguments, Built]:
    """Lets the targets that `factory` builds be pickled, as a call to it."""

    @wraps(factory)
    def build(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Built:
        target = factory(*args, **kwargs)
        target.recipe = partial(
            build, *map(_kept, args), **{k: _kept(v) for k, v in kwargs.items()}
        )
        return target

    return build


def _kept(argument: Any) -> Any:
    """The caller may change an array or a list later."""
    return deepcopy(argument) if isinstance(argument, np.ndarray | list) else argument


def _bound(values: Any, dim: int, missing: float) -> Array:
    entries = np.array(values, dtype=object)
    bound = as_array("bounds", [missing if entry is None else entry for entry in entries.flat])
    return np.repeat(bound, dim) if entries.ndim == 0 else bound
