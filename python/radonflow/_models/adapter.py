"""What the adapters of Python's modelling libraries share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from radonflow import _core
from radonflow._annotations import Annotations, Group
from radonflow._arguments import Array, as_points
from radonflow._labels import Shapes, labels_of, unpack
from radonflow._target import PythonTarget, Target

MOST_POINTWISE = 2**23  # values of a log-likelihood that a result holds unasked: 64 MB


def _same(values: Array) -> Array:
    return values


@dataclass(frozen=True, kw_only=True)
class Model:
    """Functions of a batch, which is a matrix with one flat row for each point.

    Attributes:
        evaluate: Gives log densities and scores.
        compiled: Does so without Python, if anything can.
        start: The model's own initial point, on the unconstrained scale.
        spread: Starting points lie within this of `start` in each coordinate.
        parameters: The name and shape of each parameter, on the constrained scale.
        derived: Those of the values that the model computes from them.
        constrain: Gives the parameters and then the derived values.
        unconstrain: Takes the parameters, and gives points.
        dtypes: Of those derived values that may not be real numbers.
        pointwise: The shape of each observed variable's log-likelihood.
        log_likelihood: Gives those.
        annotations: The model's labels and data.
    """

    evaluate: Callable[[Array], tuple[Array, Array]]
    compiled: _core.Target | None = None
    start: Array
    spread: float
    parameters: Shapes
    derived: Shapes
    constrain: Callable[[Array], Array] = _same
    unconstrain: Callable[[Array], Array] = _same
    dtypes: Mapping[str, np.dtype[Any]] = field(default_factory=dict)
    pointwise: Shapes = field(default_factory=dict)
    log_likelihood: Callable[[Array], Array] = _same
    annotations: Annotations = field(default_factory=Annotations)


class _Native(PythonTarget):
    def __init__(self, model: Model) -> None:
        super().__init__(model.evaluate, len(model.start))
        self.model = model

    def evaluate_batch(self, points: Array) -> tuple[Array, Array]:
        log_density, scores = super().evaluate_batch(points)
        # These libraries give NaN outside a domain, as after a failed Cholesky factorisation.
        return np.fmax(log_density, -np.inf), scores

    def constrain_batch(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.array(self.model.constrain(points), dtype=np.float64, order="C")

    def move_starts(self, around_zero: Array) -> Array:
        return self.model.start + around_zero * (self.model.spread / 2)


class ModelTarget(Target):
    has_automatic_score = True

    def __init__(self, model: Model) -> None:
        require_parameters(len(model.start))
        self.model = model
        self.native = _Native(model)
        if model.compiled:
            self.native = _core.DelegatingTarget(self.native, model.compiled)

    def draws(self, points: ArrayLike, seed: int = 0) -> dict[str, Array]:
        values = self.native.constrain(self.as_points("points", points))
        draws = unpack(values, {**self.model.parameters, **self.model.derived})
        whole = {name: dtype for name, dtype in self.model.dtypes.items() if dtype.kind in "biu"}
        return draws | {name: draws[name].astype(dtype) for name, dtype in whole.items()}

    def annotations(self, points: Array, log_density: Array | None = None) -> Annotations:
        log_density = self(points)[0] if log_density is None else log_density
        model = self.model
        known = model.annotations.with_log_density(log_density)

        def log_likelihood() -> Group:
            values = unpack(model.log_likelihood(points), model.pointwise)
            dims = {k: known.posterior.dims.get(k, ())[: values[k].ndim - 1] for k in values}
            return Group(values, dims, known.posterior.coords, by_draw=True)

        if not model.pointwise:
            return known
        if len(points) * size_of(model.pointwise) > MOST_POINTWISE:
            return replace(known, costly_likelihood=log_likelihood)
        return replace(known, groups={**known.groups, "log_likelihood": log_likelihood()})

    def parameter_labels(self) -> Sequence[str]:
        return labels_of(self.model.parameters, 0)

    def unconstrain(self, values: ArrayLike) -> Array:
        """The points (n, d) for rows that hold the parameters, in the order of `draws`."""
        values, count = as_points("values", values), len(self.parameter_labels())
        if values.shape[1] < count:
            raise ValueError(f"values must have {count} columns, not {values.shape[1]}")
        return np.array(self.model.unconstrain(values[:, :count]), dtype=np.float64, order="C")


def size_of(shapes: Shapes) -> int:
    return sum(map(math.prod, shapes.values()))


def positions_in(shapes: Shapes, names: Sequence[str]) -> list[int]:
    """Where these variables lie in a flat row."""
    places = unpack(np.arange(size_of(shapes)), shapes)
    return [int(j) for name in names for j in places[name].flat]


def require_parameters(count: int) -> None:
    if count == 0:
        raise ValueError("the model has no parameters to sample")


def refuse_discrete(names: Sequence[str]) -> None:
    if names:
        raise ValueError(
            f"radonflow follows gradients, and cannot sample the discrete {', '.join(names)}. "
            "Sum such variables out of the model"
        )
