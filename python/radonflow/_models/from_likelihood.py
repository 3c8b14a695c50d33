"""A likelihood with no gradient, and a prior that SciPy's laws give."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from radonflow._annotations import Annotations
from radonflow._arguments import Array
from radonflow._labels import Shapes, labels_of, unpack
from radonflow._target import PythonDensity, Target, picklable

LEAST_LEVEL = 1e-300

Transform = Callable[[Array], Array]


class _Native(PythonDensity):
    def __init__(self, fn: Any, batched: bool, labels: list[str], to_values: Transform) -> None:
        super().__init__(fn, len(labels), batched, labels, has_normal_prior=True)
        self.to_values = to_values

    def density_batch(self, points: Array) -> Array:
        log_prior: Array = -(np.square(points) + math.log(2 * math.pi)).sum(axis=1) / 2
        return log_prior + super().density_batch(self.to_values(points))

    def constrain_batch(self, points: Array) -> Array:
        return self.to_values(points)


class LikelihoodTarget(Target):
    """Its points are the parameters' normal scores under the prior."""

    def __init__(
        self,
        log_likelihood: Callable[[Array], Any],
        batched: bool,
        shapes: Shapes,
        to_values: Transform,
        to_scores: Transform | None = None,
    ) -> None:
        if not callable(log_likelihood):
            raise TypeError(f"log_likelihood must be callable, not {type(log_likelihood).__name__}")
        labels = labels_of(shapes, 0)
        self.names, self.shapes, self.to_scores = tuple(labels), shapes, to_scores
        self.native = _Native(log_likelihood, batched, labels, to_values)

    def draws(self, points: ArrayLike, seed: int = 0) -> dict[str, Array]:
        return unpack(self.native.constrain(self.as_points("points", points)), self.shapes)

    def annotations(self, points: Array, log_density: Array | None = None) -> Annotations:
        return Annotations() if log_density is None else Annotations().with_log_density(log_density)

    def unconstrain(self, values: ArrayLike) -> Array:
        if self.to_scores is None:
            raise TypeError("this prior has no distribution function, so it cannot place values")
        scores = self.to_scores(self.as_points("values", values))
        for label, column in zip(self.scalar_labels(), scores.T, strict=True):
            if not np.isfinite(column).all():
                raise ValueError(f"a value of {label} is not inside its prior's support")
        return scores


class _Marginal:
    """Between a law's values and normal scores. Each tail is worked from its own end."""

    def __init__(self, name: str, law: Any) -> None:
        from scipy import stats

        if isinstance(law, stats.rv_continuous | stats.rv_discrete):
            if law.numargs:
                raise TypeError(
                    f"the prior of {name!r} lacks its parameters: give them, as in stats.gamma(2)"
                )
            law = law()
        methods = (
            ("ppf", "isf", "cdf", "sf") if hasattr(law, "ppf") else ("icdf", "iccdf", "cdf", "ccdf")
        )
        if not all(hasattr(law, method) for method in (*methods, "support")):
            raise TypeError(
                f"the prior of {name!r} cannot be drawn from by its quantiles: it must be a "
                f"univariate law such as stats.norm(0, 1), not {type(law).__name__}. Give any "
                "other prior as a wide law here, and add the log of their ratio to the likelihood"
            )
        self.from_below, self.from_above, self.below, self.above = (
            getattr(law, m) for m in methods
        )
        self.median = np.asarray(self.from_below(0.5), float)
        if not np.isfinite(self.median).all():
            raise ValueError(f"the prior of {name!r} cannot be drawn from: check its parameters")
        family = getattr(law, "dist", law)
        self.family = getattr(family, "name", None)
        self.is_discrete = isinstance(family, stats.rv_discrete)
        self.sd = law.std() if self.family == "norm" else np.nan
        self.lower, self.upper = law.support()

    def values(self, z: Array) -> Array:
        from scipy.special import ndtr

        # SciPy's checks of its arguments take longer than many a likelihood.
        if self.family == "norm":
            return np.asarray(self.median + self.sd * z)
        tails = np.maximum(ndtr(-np.abs(z)), LEAST_LEVEL)
        if self.family == "uniform":
            gaps = (self.upper - self.lower) * tails
            values = np.where(z < 0, self.lower + gaps, self.upper - gaps)
        else:
            tails = np.maximum(tails, 1e-15) if self.is_discrete else tails
            values = np.where(z < 0, self.from_below(tails), self.from_above(tails))
        if self.is_discrete:
            return np.asarray(values)
        inside = np.nextafter(self.lower, self.median), np.nextafter(self.upper, self.median)
        return np.asarray(np.clip(values, *inside))

    def scores(self, values: Array) -> Array:
        from scipy.special import ndtri

        below, above = self.below(values), self.above(values)
        if self.is_discrete:
            below, above = (
                (below + self.below(values - 1)) / 2,
                (above + self.above(values - 1)) / 2,
            )
        return np.asarray(np.where(below < above, ndtri(below), -ndtri(above)))


@picklable
def from_likelihood(
    log_likelihood: Callable[[Array], Any], prior: Mapping[str, Any], batched: bool = False
) -> Target:
    """The posterior of a likelihood that has no gradient.

    Args:
        log_likelihood: Maps one point (d,), in the prior's order, to a float. It may be −∞, and
            must be the same each time for the same point.
        prior: An independent law of `scipy.stats` for each parameter, such as
            `{"rate": stats.lognorm(0.5)}`. A law whose arguments are arrays gives an array, which
            takes that many places in the point.
        batched: If true, `log_likelihood` maps points (n, d) to values (n,).
    """
    if not isinstance(prior, Mapping) or not prior:
        raise TypeError(
            "prior must map each parameter's name to a law of scipy.stats that can be drawn from, "
            f"such as {{'mu': stats.norm(0, 1)}}, not {prior!r}"
        )
    marginals = {str(name): _Marginal(name, law) for name, law in prior.items()}
    shapes = {name: marginal.median.shape for name, marginal in marginals.items()}

    def each(method: Callable[[_Marginal, Array], Array]) -> Transform:
        def transform(rows: Array) -> Array:
            parts = unpack(rows, shapes)
            with np.errstate(all="ignore"):
                found = [method(marginals[name], part) for name, part in parts.items()]
            return np.hstack([part.reshape(len(rows), -1) for part in found], dtype=float)

        return transform

    return LikelihoodTarget(
        log_likelihood, batched, shapes, each(_Marginal.values), each(_Marginal.scores)
    )
