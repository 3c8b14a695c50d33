"""A JAX function of one point, run on batches in 64 bits, with no effect on the user's JAX."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from radonflow import _core
from radonflow._arguments import Array

# JAX compiles a function anew for each shape, so every batch is cut and padded into blocks.
SMALL_BLOCK, BLOCK = 16, 64
# XLA gives a block one thread, so blocks that take this many seconds are shared out.
SLOW_BLOCK = 8e-5
_tracing_lock = threading.RLock()


def in_64_bits() -> Any:
    """Holds for this thread within the block, and leaves JAX's global switch as it is."""
    import jax.experimental

    return (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(True)


@contextmanager
def tracing() -> Iterator[None]:
    """For running the user's code, in 64 bits and on copies of the NumPy arrays that it reaches.

    JAX remembers the precision in which it first took an array, while any trace holds it. The
    user's traces and ours would otherwise hand each other arrays of the wrong precision.
    """
    from jax._src import dtypes

    thread = threading.get_ident()
    copies: dict[int, tuple[Any, Any]] = {}
    original: Any

    def of_copy(value: Any) -> Any:
        if type(value) is not np.ndarray or threading.get_ident() != thread:
            return original(value)
        if id(value) not in copies:
            copies[id(value)] = value, value.copy()  # the first keeps its id in use
        return original(copies[id(value)][1])

    with _tracing_lock, in_64_bits():
        original = getattr(dtypes, "canonicalize_value", None)  # an old JAX has none
        dtypes.canonicalize_value = of_copy
        try:
            yield
        finally:
            dtypes.canonicalize_value = original


def evaluator(
    log_density: Callable[[Any], Any], dim: int
) -> Callable[[Array], tuple[Array, Array]]:
    import jax
    import jax.numpy as jnp

    # One array comes back from JAX sooner than two do.
    both = batched(lambda point: jnp.hstack(jax.value_and_grad(log_density)(point)), dim)

    def evaluate(points: Array) -> tuple[Array, Array]:
        rows = both(points)
        return rows[:, 0], rows[:, 1:]

    return evaluate


def batched(
    of_one_point: Callable[[Any], Any], dim: int, small: int = SMALL_BLOCK
) -> Callable[[Array], Array]:
    """Traces the function now, which fixes its data and raises its errors. Compiling waits."""
    import jax

    traced = jax.jit(of_one_point)
    with tracing():
        traced.eval_shape(np.zeros(dim))
    block_seconds = 0.0

    @cache
    def compiled(size: int) -> Any:
        with tracing():
            return jax.jit(jax.vmap(traced)).lower(np.zeros((size, dim))).compile()

    def of_blocks(blocks: Array) -> list[Array]:
        nonlocal block_seconds
        function = compiled(blocks.shape[1])
        start = time.perf_counter()
        with in_64_bits():
            parts = [np.asarray(function(block)) for block in blocks]
        block_seconds = (time.perf_counter() - start) / len(blocks)
        return parts

    def of_batch(points: Array) -> Array:
        n = len(points)
        size = small if n < BLOCK - SMALL_BLOCK else BLOCK
        blocks = points.take(np.arange(n + -n % size), axis=0, mode="clip").reshape(-1, size, dim)
        if len(blocks) == 1 or block_seconds < SLOW_BLOCK or jax.default_backend() != "cpu":
            return np.concatenate(of_blocks(blocks))[:n]
        compiled(size)  # once, and not on each thread
        own, *others = np.array_split(blocks, min(_core.thread_count(), len(blocks)))
        found = _helpers().map(of_blocks, others)
        return np.concatenate([*of_blocks(own), *chain(*found)])[:n]

    return of_batch


@cache
def _helpers() -> Any:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(os.cpu_count())
