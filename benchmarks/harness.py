"""What every benchmark shares.

A topic is a module named in `__main__.TOPICS`. It registers timings with `@cases`, and other
figures with `@table`.
"""

import inspect
import os
import resource
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

CORES = len(os.sched_getaffinity(0))
POOL = ThreadPoolExecutor(CORES)
CASES, TABLES = [], []
native_program = None  # the path of the program built from native.cpp, if C++ is to be timed
clock = time.perf_counter


def cpu_seconds():
    """Of this process and its finished children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


@dataclass
class Case:
    """One call of ours beside its peers."""

    ours: Callable  # takes `threads=`, unless `takes_threads` is false
    peers: dict[str, Callable] = field(default_factory=dict)  # the fastest one counts
    native: tuple = ()  # the name of an entry in native.cpp, then its arrays and numbers
    agree: float | None = None  # the relative tolerance within which the peers must give our value
    takes_threads: bool = True
    describe: Callable | None = None  # from a call's value to a few words on its quality


def cases(function, sizes):
    """Registers a maker of a `Case` of `function`, to be called with each tuple of `sizes`."""

    def register(make):
        for size in sizes:
            arguments = inspect.signature(make).bind(*size).arguments
            label = ", ".join(_label(*argument) for argument in arguments.items())
            CASES.append(
                (getattr(make, "func", make).__module__, function, label, partial(make, *size))
            )
        return make

    return register


def _label(name, value):
    if value is True or isinstance(value, str):
        return name if value is True else value
    return f"{name} = {value:,}"


def table(show):
    """Registers a function that prints figures other than a time beside a peer's."""
    TABLES.append((show.__module__, show.__name__, show))
    return show


def draws(n, d, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


def weights_for(n, unequal, seed=0):
    weights = np.random.default_rng(seed).random(n) if unequal else np.ones(n)
    return weights / weights.sum()


def on_one_blas_thread(work):
    """For a peer that spreads its own work over `POOL`. The limit is set outside the timing."""
    work = partial(work)
    work.blas_threads = 1
    return work


def timed(work, budget=0.15):
    """The fastest of the calls that fit in `budget` seconds, and the first call's value.

    The first calls may meet cold memory, so there are at least four unless they take a second.
    """
    times, values, spent = [], [], 0.0
    with threadpool_limits(getattr(work, "blas_threads", None)):
        while spent < budget or (len(times) < 4 and spent < 1):
            start = clock()
            value = work()
            times.append(clock() - start)
            spent += times[-1]
            values = values or [value]
            del value
    return min(times), values[0]


def best_seconds(work, budget=0.3):
    return timed(work, budget)[0]


def native_seconds(name, *inputs):
    """Runs an entry of the C++ program, which reads each input as a shape and then doubles."""
    command = [native_program, name, "cpu" if clock is cpu_seconds else "wall"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        for value in inputs:
            array = np.ascontiguousarray(() if value is None else value, dtype=float)
            child.stdin.write(np.array([len(array), np.prod(array.shape[1:])], np.int64))
            child.stdin.write(array)
        return float(child.communicate()[0])


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3)):
        if seconds >= 0.9995 * scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def print_header(*columns):
    print()
    print_row(*columns)
    print("|" + "---|" * len(columns))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
