"""Evaluates a target in chunks on any `concurrent.futures` executor."""

import hashlib
import pickle
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeAlias

import cloudpickle
import numpy as np

from radonflow import _core
from radonflow._arguments import Array
from radonflow._target import PythonDensity, PythonTarget, Target

ASSUMED_WORKERS = 64  # of an executor that does not say how many it has
CHUNKS_PER_WORKER = 4  # of a large batch, so that one slow chunk does not hold up the rest
LEAST_ROWS_TO_SPLIT = 16
SMALL_PICKLE = 2**16  # bytes. A larger one goes only to a worker that asks for it
TARGETS_KEPT = 4

Task: TypeAlias = Callable[[Array], Any]

_targets_of_this_worker: dict[str, Target] = {}


def on_executor(target: Target, executor: Any) -> _core.Target:
    """A target like `target`, whose log density and score come from the executor's workers."""
    kind = PythonTarget if target.native.has_score else PythonDensity
    return _core.DelegatingTarget(target.native, kind(_Spread(target, executor), target.dim))


class _Spread:
    def __init__(self, target: Target, executor: Any) -> None:
        if hasattr(executor, "get_executor"):  # a Dask client
            executor = executor.get_executor()
        if not hasattr(executor, "submit"):
            raise TypeError(f"executor must be a concurrent.futures executor, not {executor!r}")
        is_dask = hasattr(executor, "_client") and hasattr(executor, "_kwargs")
        self.target, self.pool = target, _Dask(executor) if is_dask else _Pool(executor)
        self.shares_memory = isinstance(executor, ThreadPoolExecutor)
        try:
            self.pickled = b"" if self.shares_memory else cloudpickle.dumps(target)
        except (pickle.PicklingError, TypeError) as error:
            raise TypeError(
                f"the target cannot be sent to the executor's workers: {error}"
            ) from None
        self.key = hashlib.sha256(self.pickled).hexdigest()

    def __call__(self, points: Array) -> Array | tuple[Array, ...]:
        is_large = len(points) >= LEAST_ROWS_TO_SPLIT * self.pool.workers
        count = self.pool.workers * (CHUNKS_PER_WORKER if is_large else 1)
        chunks = np.array_split(points, min(count, len(points)))
        results = self._run(chunks, self.pickled if len(self.pickled) < SMALL_PICKLE else None)
        if unserved := [k for k, result in enumerate(results) if result is None]:
            again = iter(self._run([chunks[k] for k in unserved], self.pickled))
            results = [result or next(again) for result in results]
        joined = tuple(map(np.concatenate, zip(*results, strict=True)))
        return joined if self.target.native.has_score else joined[0]

    def _run(self, chunks: list[Array], pickled: bytes | None) -> list[Any]:
        if self.shares_memory:
            return self.pool.map(partial(_evaluate, self.target), chunks)
        return self.pool.map(partial(_evaluate_on_worker, self.key, pickled), chunks)


class _Pool:
    def __init__(self, executor: Any) -> None:
        self.executor = executor
        count = getattr(executor, "num_workers", None) or getattr(executor, "_max_workers", None)
        self.workers = int(count or ASSUMED_WORKERS)

    def map(self, task: Task, chunks: list[Array]) -> list[Any]:
        futures = [self.executor.submit(task, chunk) for chunk in chunks]
        try:
            return [future.result() for future in futures]
        except BaseException:
            for future in futures:
                future.cancel()
            raise


class _Dask:
    """Each task costs Dask a millisecond, so it holds a chunk for each thread of a worker."""

    def __init__(self, executor: Any) -> None:
        self.client, self.options = executor._client, executor._kwargs
        threads = self.client.nthreads().values()  # its workers may be still to come
        self.workers = sum(threads) or ASSUMED_WORKERS
        # Options such as resources= are meant for one chunk.
        self.bundle = 1 if self.options else min(threads, default=1)

    def map(self, task: Task, chunks: list[Array]) -> list[Any]:
        bundles = [chunks[k : k + self.bundle] for k in range(0, len(chunks), self.bundle)]
        options = self.options | {"pure": False, "key": "radonflow"}
        # The client sends at most every 10 ms. So the last batch's futures are let go only now,
        # or the message that releases them would hold up this batch.
        self.futures = self.client.map(partial(_on_dask_threads, task), bundles, **options)
        return [result for bundle in self.client.gather(self.futures) for result in bundle]


def _on_dask_threads(task: Task, chunks: list[Array]) -> list[Any]:
    """This thread takes back any chunk that no other has begun, so a busy worker cannot lock up."""
    from distributed import get_worker

    futures = [get_worker().executor.submit(task, chunk) for chunk in chunks[1:]]
    results = {0: task(chunks[0])}
    results |= {k: task(chunks[k]) for k, future in enumerate(futures, 1) if future.cancel()}
    return [results[k] if k in results else futures[k - 1].result() for k in range(len(chunks))]


def _evaluate(target: Target, points: Array) -> tuple[Array, ...]:
    if target.native.has_score:
        return target(points, threads=1)
    return (target.log_density(points, threads=1),)


def _evaluate_on_worker(key: str, pickled: bytes | None, points: Array) -> tuple[Array, ...] | None:
    target = _targets_of_this_worker.get(key)
    if target is None:
        if pickled is None:
            return None
        for old in list(_targets_of_this_worker)[: -TARGETS_KEPT + 1]:
            _targets_of_this_worker.pop(old, None)
        target = _targets_of_this_worker[key] = pickle.loads(pickled)
    return _evaluate(target, points)
