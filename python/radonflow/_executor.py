"""Evaluates a target in chunks on any `concurrent.futures` executor."""

import hashlib
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import cloudpickle
import numpy as np

from radonflow import _core
from radonflow._arguments import Array
from radonflow._target import PythonTarget, Target

ASSUMED_WORKERS = 64  # of an executor that does not say how many it has
CHUNKS_PER_WORKER = 4  # of a large batch, so that one slow chunk does not hold up the rest
LEAST_ROWS_TO_SPLIT = 16
SMALL_PICKLE = 2**16  # bytes. A larger one goes only to a worker that asks for it
TARGETS_KEPT = 4

_targets_of_this_worker: dict[str, Target] = {}


def on_executor(target: Target, executor: Any) -> _core.Target:
    """A target like `target`, whose log density and score come from the executor's workers."""
    return _core.DelegatingTarget(
        target.native, PythonTarget(_Spread(target, executor), target.dim)
    )


class _Spread:
    def __init__(self, target: Target, executor: Any) -> None:
        if hasattr(executor, "get_executor"):  # a Dask client
            executor = executor.get_executor()
        if not hasattr(executor, "submit"):
            raise TypeError(f"executor must be a concurrent.futures executor, not {executor!r}")
        self.target, self.executor = target, executor
        self.workers = _count_workers(executor)
        self.shares_memory = isinstance(executor, ThreadPoolExecutor)
        try:
            self.pickled = b"" if self.shares_memory else cloudpickle.dumps(target)
        except (pickle.PicklingError, TypeError) as error:
            raise TypeError(
                f"the target cannot be sent to the executor's workers: {error}"
            ) from None
        self.key = hashlib.sha256(self.pickled).hexdigest()

    def __call__(self, points: Array) -> tuple[Array, Array]:
        is_large = len(points) >= LEAST_ROWS_TO_SPLIT * self.workers
        count = self.workers * (CHUNKS_PER_WORKER if is_large else 1)
        chunks = np.array_split(points, min(count, len(points)))
        results = self._run(chunks, self.pickled if len(self.pickled) < SMALL_PICKLE else None)
        if unserved := [k for k, result in enumerate(results) if result is None]:
            again = iter(self._run([chunks[k] for k in unserved], self.pickled))
            results = [result or next(again) for result in results]
        log_density, scores = zip(*results, strict=True)
        return np.concatenate(log_density), np.concatenate(scores)

    def _run(self, chunks: list[Array], pickled: bytes | None) -> list[Any]:
        task = (
            partial(self.target, threads=1)
            if self.shares_memory
            else partial(_evaluate_on_worker, self.key, pickled)
        )
        if client := _dask_client(self.executor):  # one round trip, and not one for each chunk
            options = self.executor._kwargs | {"pure": False, "key": "radonflow"}
            return list(client.gather(client.map(task, chunks, **options)))
        futures = [self.executor.submit(task, chunk) for chunk in chunks]
        try:
            return [future.result() for future in futures]
        except BaseException:
            for future in futures:
                future.cancel()
            raise


def _dask_client(executor: Any) -> Any:
    return getattr(executor, "_client", None) if hasattr(executor, "_kwargs") else None


def _count_workers(executor: Any) -> int:
    if client := _dask_client(executor):  # its workers may be still to come
        return sum(client.nthreads().values()) or ASSUMED_WORKERS
    count = getattr(executor, "num_workers", None) or getattr(executor, "_max_workers", None)
    return int(count or ASSUMED_WORKERS)


def _evaluate_on_worker(
    key: str, pickled: bytes | None, points: Array
) -> tuple[Array, Array] | None:
    target = _targets_of_this_worker.get(key)
    if target is None:
        if pickled is None:
            return None
        for old in list(_targets_of_this_worker)[: -TARGETS_KEPT + 1]:
            _targets_of_this_worker.pop(old, None)
        target = _targets_of_this_worker[key] = pickle.loads(pickled)
    return target(points, threads=1)
