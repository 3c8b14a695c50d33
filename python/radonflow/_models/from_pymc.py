"""PyMC models as targets. Numba compiles the gradient to a C function for native threads."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from radonflow import _core
from radonflow._arguments import Array, require_packages
from radonflow._labels import Shapes
from radonflow._models.adapter import Model, ModelTarget, refuse_discrete, unpack
from radonflow._target import Target, picklable

UNKNOWN = np.inf  # marks a point to evaluate from Python, which can see what is raised there


def from_pymc(model: Any = None) -> Target:
    """The posterior of a PyMC model, by default the one of the enclosing `with` block.

    It holds the model's data as they are now. Its dimension d counts the model's value variables,
    which are on the unconstrained scale. Draws include deterministic variables.

    Raises:
        ValueError: If the model has discrete parameters, or draws random numbers.
    """
    require_packages("from_pymc", "pymc", "pymc", "numba")
    import pymc
    import pytensor.tensor as pt

    model = pymc.modelcontext(model)
    refuse_discrete([model.values_to_rvs[value].name for value in model.discrete_value_vars])
    if not model.free_RVs:
        raise ValueError("the model has no parameters to sample")
    initial = model.initial_point(random_seed=0)
    free = {value.name: initial[value.name].shape for value in model.value_vars}
    start = np.concatenate([np.ravel(initial[name]) for name in free]).astype(np.float64)

    log_density = pymc.pytensorf.rewrite_pregrad(model.logp())
    scores = pt.grad(log_density, model.value_vars, disconnected_inputs="ignore")
    shown = [*model.free_RVs, *model.deterministics]
    values = model.replace_rvs_by_values(shown)
    value_at_start = pymc.pytensorf.compile(
        model.value_vars, values, mode="FAST_COMPILE", on_unused_input="ignore"
    )(**initial)
    shapes = {rv.name: np.shape(value) for rv, value in zip(shown, value_at_start, strict=True)}
    parameters = {rv.name: shapes.pop(rv.name) for rv in model.free_RVs}
    unconstrained = [
        transform.forward(rv, *rv.owner.inputs)
        if (transform := model.rvs_to_transforms[rv])
        else rv
        for rv in model.free_RVs
    ]
    return _from_graphs(
        _flat_graph(model.value_vars, free, [log_density, *scores]),
        _flat_graph(model.value_vars, free, values),
        _flat_graph(model.free_RVs, parameters, unconstrained),
        start,
        parameters,
        shapes,
    )


def _flat_graph(inputs: Sequence[Any], shapes: Shapes, outputs: Sequence[Any]) -> tuple[Any, Any]:
    """A graph from one flat vector to another, with the present values of any shared data."""
    import pytensor.tensor as pt
    from pytensor import clone_replace
    from pytensor.compile import SharedVariable
    from pytensor.graph import graph_inputs

    flat = pt.tensor(dtype="float64", shape=(sum(int(np.prod(s)) for s in shapes.values()),))
    pieces = zip(inputs, unpack(flat, shapes).values(), strict=True)
    replacements = {old: old.type.filter_variable(new.astype(old.dtype)) for old, new in pieces}
    joined = pt.concatenate([output.ravel().astype("float64") for output in outputs])
    joined = clone_replace(joined, replacements)
    shared = [node for node in graph_inputs([joined]) if isinstance(node, SharedVariable)]
    if any(not hasattr(node, "ndim") for node in shared):
        raise ValueError("the model draws random numbers, as a minibatch or a simulator does")
    constants = {node: node.type.filter_variable(node.get_value()) for node in shared}
    return flat, clone_replace(joined, constants)


@picklable
def _from_graphs(
    gradient: tuple[Any, Any],
    constrain: tuple[Any, Any],
    unconstrain: tuple[Any, Any],
    start: Array,
    parameters: Shapes,
    derived: Shapes,
) -> Target:
    return ModelTarget(
        Model(
            evaluate=_evaluator(gradient, len(start)),
            start=start,
            spread=1,
            parameters=parameters,
            derived=derived,
            constrain=_row_by_row(constrain),
            unconstrain=_row_by_row(unconstrain),
        )
    )


def _compile(graph: tuple[Any, Any]) -> Any:
    """Numba's function from a vector to a tuple of one vector."""
    import pymc

    flat, output = graph
    return pymc.pytensorf.compile([flat], output, mode="NUMBA", on_unused_input="ignore").vm.jit_fn


def _row_by_row(graph: tuple[Any, Any]) -> Callable[[Array], Array]:
    compiled = cache(lambda: _compile(graph))
    return lambda rows: np.array([compiled()(row)[0] for row in np.array(rows, order="C")])


def _evaluator(graph: tuple[Any, Any], dim: int) -> Callable[[Array], tuple[Array, Array]]:
    from threadpoolctl import ThreadpoolController

    # PyTensor warns of each Op that goes back into Python. Threads would only queue for the
    # interpreter's lock there, and Numba crashes if it catches what such an Op raises.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        gradient = _compile(graph)
        needs_python = any("object mode" in str(warning.message) for warning in caught)
        function = None if needs_python else _as_c_function(gradient, dim)
    blas = ThreadpoolController().select(user_api="blas")

    def evaluate(points: Array) -> tuple[Array, Array]:
        with blas.limit(limits=1):  # its own threads make a small solve tens of times slower
            if function is None:
                log_density, scores = np.full(len(points), UNKNOWN), np.empty_like(points)
            else:
                log_density, scores = _core.compiled_target(dim, function.address).evaluate(points)
            for row in np.flatnonzero(log_density == UNKNOWN):
                try:
                    result = gradient(points[row].copy())[0]
                    log_density[row], scores[row] = result[0], result[1:]
                except (np.linalg.LinAlgError, ZeroDivisionError):
                    log_density[row], scores[row] = -np.inf, 0
        return log_density, scores

    return evaluate


def _as_c_function(gradient: Any, dim: int) -> Any:
    import numba

    def of_one_point(point: Any, score: Any) -> Any:
        try:
            result = gradient(numba.carray(point, (dim,)))[0]
        except Exception:
            return UNKNOWN
        for j in range(dim):
            score[j] = result[1 + j]
        return result[0]

    pointer = numba.types.CPointer(numba.float64)
    return numba.cfunc(numba.float64(pointer, pointer))(of_one_point)
