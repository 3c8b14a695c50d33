"""JAX functions and NumPyro models as targets."""

import os
import time
from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from radonflow import _core
from radonflow._arguments import Array, require_packages
from radonflow._labels import Shapes
from radonflow._models.adapter import Model, ModelTarget, refuse_discrete, unpack
from radonflow._target import Target, picklable

# JAX compiles a function anew for each shape, so every batch is cut and padded into blocks.
SMALL_BLOCK, BLOCK = 4, 64
# XLA gives a block one thread, so blocks that take this many seconds are shared out.
SLOW_BLOCK = 8e-5


@picklable
def from_jax(log_density: Callable[[Any], Any], position: Any) -> Target:
    """A target from a JAX function of one point, which is differentiated and batched in 64 bits.

    Args:
        log_density: Maps a position to a scalar. Each coordinate may be any real number.
        position: Where to start: an array, or a pytree of arrays, whose paths name the draws.
    """
    require_packages("from_jax", "jax", "jax")
    import jax

    with _in_64_bits():
        paths, structure = jax.tree_util.tree_flatten_with_path(position)
        if isinstance(position, list | tuple) and all(map(np.isscalar, position)):
            paths, structure = jax.tree_util.tree_flatten_with_path(np.array(position))
    leaves = {_name_of(path): np.asarray(leaf, dtype=np.float64) for path, leaf in paths}
    if len(leaves) != len(paths):
        raise ValueError(f"two parts of position have the same name, among {', '.join(leaves)}")
    shapes = {name: leaf.shape for name, leaf in leaves.items()}

    def of_flat(point: Any) -> Any:
        return log_density(structure.unflatten(list(unpack(point, shapes).values()))).reshape(())

    start = np.concatenate([np.empty(0), *map(np.ravel, leaves.values())])
    evaluate = _evaluator(of_flat)
    return ModelTarget(
        Model(evaluate=evaluate, start=start, spread=1, parameters=shapes, derived={})
    )


@picklable
def from_numpyro(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Target:
    """The posterior of the NumPyro model `model(*args, **kwargs)`, in 64 bits.

    Each latent site is mapped to the unconstrained scale. Draws include deterministic sites.

    Raises:
        ValueError: If the model has discrete latent sites.
    """
    require_packages("from_numpyro", "numpyro", "numpyro")
    from numpyro import handlers
    from numpyro.infer import init_to_uniform, util

    with _in_64_bits():
        started = handlers.substitute(handlers.seed(model, 0), substitute_fn=init_to_uniform)
        sites = handlers.trace(started).get_trace(*args, **kwargs)
        latent = {k: s for k, s in sites.items() if s["type"] == "sample" and not s["is_observed"]}
        refuse_discrete([name for name, site in latent.items() if site["fn"].support.is_discrete])
        values = {name: site["value"] for name, site in latent.items()}
        free = _shapes(util.unconstrain_fn(model, args, kwargs, values))
    parameters = _shapes(values)
    derived = _shapes(
        {k: site["value"] for k, site in sites.items() if site["type"] == "deterministic"}
    )

    def log_density(point: Any) -> Any:
        return -util.potential_energy(model, args, kwargs, unpack(point, free))

    def constrain(point: Any) -> Any:
        found = util.constrain_fn(
            model, args, kwargs, unpack(point, free), return_deterministic=True
        )
        return _flat(found, {**parameters, **derived})

    def unconstrain(row: Any) -> Any:
        return _flat(util.unconstrain_fn(model, args, kwargs, unpack(row, parameters)), free)

    return ModelTarget(
        Model(
            evaluate=_evaluator(log_density),
            start=np.zeros(sum(int(np.prod(shape)) for shape in free.values())),
            spread=2,
            parameters=parameters,
            derived=derived,
            constrain=_batched(constrain),
            unconstrain=_batched(unconstrain),
        )
    )


def _in_64_bits() -> Any:
    """Holds for this thread within the block, and leaves JAX's global switch as it is."""
    import jax.experimental

    return (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(True)


def _evaluator(log_density: Callable[[Any], Any]) -> Callable[[Array], tuple[Array, Array]]:
    import jax
    import jax.numpy as jnp

    # One array comes back from JAX sooner than two do.
    both = _batched(lambda point: jnp.hstack(jax.value_and_grad(log_density)(point)))

    def evaluate(points: Array) -> tuple[Array, Array]:
        rows = both(points)
        return rows[:, 0], rows[:, 1:]

    return evaluate


def _batched(of_one_point: Callable[[Any], Any]) -> Callable[[Array], Array]:
    import jax

    compiled = jax.jit(jax.vmap(of_one_point))
    block_seconds = 0.0

    def of_blocks(blocks: Array) -> list[Array]:
        nonlocal block_seconds
        start = time.perf_counter()
        with _in_64_bits():
            parts = [np.asarray(compiled(block)) for block in blocks]
        block_seconds = (time.perf_counter() - start) / len(blocks)
        return parts

    def of_batch(points: Array) -> Array:
        n, d = points.shape
        size = SMALL_BLOCK if n <= 4 * SMALL_BLOCK else BLOCK
        blocks = points.take(np.arange(n + -n % size), axis=0, mode="clip").reshape(-1, size, d)
        if len(blocks) == 1 or block_seconds < SLOW_BLOCK or jax.default_backend() != "cpu":
            return np.concatenate(of_blocks(blocks))[:n]
        own, *others = np.array_split(blocks, min(_core.thread_count(), len(blocks)))
        found = _helpers().map(of_blocks, others)
        return np.concatenate([*of_blocks(own), *chain(*found)])[:n]

    return of_batch


@cache
def _helpers() -> Any:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(os.cpu_count())


def _name_of(path: tuple[Any, ...]) -> str:
    steps = [
        next(getattr(key, a) for a in ("key", "name", "idx") if hasattr(key, a)) for key in path
    ]
    is_named = bool(steps) and isinstance(steps[0], str)
    return "_".join(map(str, steps if is_named else ["x", *steps]))


def _shapes(values: dict[str, Any]) -> Shapes:
    return {name: np.shape(value) for name, value in values.items()}


def _flat(values: dict[str, Any], order: Shapes) -> Any:
    import jax.numpy as jnp

    return jnp.concatenate([jnp.ravel(values[name]) for name in order])
