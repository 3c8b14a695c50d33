"""PyTensor graphs from one flat vector to another, and their compilation with Numba."""

import ctypes
import warnings
from collections.abc import Callable, Sequence
from copy import copy
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from radonflow import _core
from radonflow._arguments import Array
from radonflow._labels import Shapes, unpack
from radonflow._models.adapter import size_of
from radonflow._target import PythonTarget

Graph: TypeAlias = tuple[Any, Any]  # its input and its output

UNKNOWN = np.inf  # marks a point to evaluate from Python, which can see what is raised there


def on_flat_input(
    inputs: Sequence[Any], shapes: Shapes, outputs: Sequence[Any], data: Any = ()
) -> tuple[Any, list[Any]]:
    """`outputs` in 64 bits, from one vector, with the present values of any shared data.

    `data` maps observed variables to their values.
    """
    import pytensor.tensor as pt
    from pytensor.compile import SharedVariable
    from pytensor.graph import graph_inputs, rewrite_graph
    from pytensor.graph.replace import clone_replace

    flat = pt.tensor(dtype="float64", shape=(size_of(shapes),))
    pieces = zip(inputs, unpack(flat, shapes).values(), strict=True)
    replacements = {old: _like(old, new) for old, new in pieces}
    replacements |= {rv: rv.type.filter_variable(value) for rv, value in dict(data).items()}
    outputs = clone_replace([getattr(out, "values", out) for out in outputs], replacements)
    shared = [node for node in graph_inputs(outputs) if isinstance(node, SharedVariable)]
    outputs = clone_replace(outputs, {node: _constant(node) for node in shared})
    if any(hasattr(variable.type, "dims") for variable in _variables(outputs)):  # from pymc.dims
        outputs = rewrite_graph(outputs, include=("lower_xtensor",))
    return flat, _in_64_bits(outputs)


def joined(outputs: Sequence[Any]) -> Any:
    import pytensor.tensor as pt

    return pt.concatenate([output.ravel().astype("float64") for output in outputs] or [pt.zeros(0)])


def is_random(output: Any) -> bool:
    from pytensor.graph import graph_inputs
    from pytensor.tensor.random.type import RandomType

    return any(isinstance(node.type, RandomType) for node in graph_inputs([output]))


def _variables(outputs: Sequence[Any]) -> list[Any]:
    from pytensor.graph import ancestors

    return list(ancestors(outputs))


def _like(old: Any, new: Any) -> Any:
    if hasattr(old.type, "dims"):
        from pytensor.xtensor import as_xtensor

        return old.type.filter_variable(as_xtensor(new.astype(old.dtype), dims=old.type.dims))
    return old.type.filter_variable(new.astype(old.dtype))


def _constant(shared: Any) -> Any:
    return shared.type.filter_variable(shared.type.make_constant(shared.get_value()))


def _in_64_bits(outputs: Sequence[Any]) -> list[Any]:
    """Rebuilds a graph from floatX="float32", whose checks of constraints fail by rounding."""
    from pytensor.graph import FunctionGraph
    from pytensor.graph.op import HasInnerGraph
    from pytensor.scalar import Cast
    from pytensor.tensor import TensorType

    def is_single(variable: Any) -> bool:
        return isinstance(variable.type, TensorType) and variable.dtype == "float32"

    if not any(map(is_single, _variables(outputs))):
        return list(outputs)
    rebuilt: dict[Any, Any] = {}

    def wide(variable: Any) -> Any:
        found = rebuilt.get(variable, variable)
        if is_single(found) and found.type.shape == (0,):  # an empty shape has this type
            return found
        return found.astype("float64") if is_single(found) else found

    for node in FunctionGraph(outputs=outputs, clone=False).toposort():
        op, inputs = node.op, list(map(wide, node.inputs))
        if isinstance(getattr(op, "scalar_op", None), Cast) and is_single(node.out):
            rebuilt[node.out] = inputs[0].astype("float64")
            continue
        if isinstance(getattr(op, "core_op", op), HasInnerGraph):  # its types are fixed
            pairs = zip(node.inputs, inputs, strict=True)
            inputs = [_like(old, new) if is_single(old) else new for old, new in pairs]
        elif getattr(op, "dtype", None) == "float32":
            op = copy(op)
            op.dtype = "float64"
        rebuilt.update(zip(node.outputs, op.make_node(*inputs).outputs, strict=True))
    return list(map(wide, outputs))


def _compile(graph: Graph) -> Any:
    """Numba's function from a vector to a tuple of one vector."""
    import pymc

    flat, output = graph
    return pymc.pytensorf.compile([flat], output, mode="NUMBA", on_unused_input="ignore").vm.jit_fn


def row_by_row(graph: Graph) -> Callable[[Array], Array]:
    compiled = cache(lambda: _compile(graph))
    return lambda rows: np.array([compiled()(row)[0] for row in np.array(rows, order="C")])


def compiled_target(graph: Graph, dim: int) -> _core.Target:
    # PyTensor warns of each Op that goes back into Python. Threads would only queue for the
    # interpreter's lock there, and Numba crashes if it catches what such an Op raises.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        gradient = _compile(graph)
        needs_python = any("object mode" in str(warning.message) for warning in caught)
        function = None if needs_python else _as_c_function(gradient, dim)

    def from_python(point: Array) -> tuple[float, Array]:
        try:
            result = gradient(point.copy())[0]
        except (np.linalg.LinAlgError, ZeroDivisionError):
            return -np.inf, np.zeros(dim)
        return result[0], result[1:]

    vars(from_python)["function"] = function  # which must outlive its address
    fallback = PythonTarget(from_python, dim, batched=False)
    return _core.CompiledTarget(function.address if function else 0, fallback, _blas_controls())


def _blas_controls() -> list[tuple[int, int]]:
    """The addresses of the functions that get and set the threads of each BLAS in this process."""
    from threadpoolctl import ThreadpoolController

    names = [("MKL_Get_Max_Threads", "MKL_Set_Num_Threads")] + [
        (f"{library}_get_num_threads{suffix}", f"{library}_set_num_threads{suffix}")
        for library in ("openblas", "scipy_openblas", "flexiblas")
        for suffix in ("", "64_", "_64")
    ]

    def address(function: Any) -> int:
        return ctypes.cast(function, ctypes.c_void_p).value or 0

    return [
        (address(blas.dynlib[getter]), address(blas.dynlib[setter]))
        for blas in ThreadpoolController().select(user_api="blas").lib_controllers
        for getter, setter in names
        if hasattr(blas.dynlib, getter)
    ]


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
