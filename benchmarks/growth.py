"""How CPU time and memory grow at ten times the usual size. Each run has a process of its own."""

import re
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import radonflow as rf
from benchmarks.harness import draws, duration, print_header, print_row, table


def sampling(n, d):
    return partial(rf.sample, rf.targets.student_t(d, 10), n, progress_bar=False)


def compressing(function, rows, d, n):
    return partial(function, draws(rows, d), n, progress_bar=False)


def comparing(function, n, d):
    return partial(function, draws(n, d), draws(n, d, 1))


def radon_steps(n, d):
    method, target = rf.RadonSobolev(step_size=1e-3), rf.targets.student_t(d, 10)
    return partial(rf.sample, target, method=method, init=draws(n, d), steps=10, progress_bar=False)


COMPRESSING = {"rows": 20_000, "d": 10, "n": 100}
# The maker of a call, its usual sizes, and those to make ten times as large in turn.
JOBS = {
    "sample": (sampling, {"n": 1024, "d": 30}, "n d"),
    "Ten Radon steps": (radon_steps, {"n": 30_000, "d": 32}, "n"),
    "thin": (partial(compressing, rf.thin), COMPRESSING, "rows d n"),
    "quantize": (partial(compressing, rf.quantize), COMPRESSING, "rows d n"),
    "compare": (partial(comparing, rf.compare), {"n": 4000, "d": 10}, "n d"),
    "mmd": (partial(comparing, rf.mmd), {"n": 4000, "d": 10}, "n d"),
    "sliced_wasserstein": (partial(comparing, rf.sliced_wasserstein), {"n": 20_000, "d": 10}, "n"),
    "wasserstein": (partial(comparing, rf.wasserstein), {"n": 500, "d": 10}, "n"),
}


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def cost(name, sizes):
    """CPU seconds on one thread, and the peak memory beyond the input."""
    warnings.simplefilter("ignore", rf.ConvergenceWarning)
    call = JOBS[name][0](**sizes)
    before, start = megabytes("VmRSS"), time.process_time()
    call(threads=1)
    return time.process_time() - start, megabytes("VmHWM") - before


@table
def ten_times():
    print_header("Call", "Usual size", "Ten times", "CPU time", "Ratio", "Memory, MB")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for name, (_, sizes, grown) in JOBS.items():
            seconds, memory = fresh.submit(cost, name, sizes).result()
            for key in grown.split():
                longer, more = fresh.submit(cost, name, sizes | {key: 10 * sizes[key]}).result()
                print_row(
                    name if " " in name else f"`{name}`",
                    ", ".join(f"{each} = {size:,}" for each, size in sizes.items()),
                    key,
                    f"{duration(seconds)} to {duration(longer)}",
                    f"{longer / seconds:.1f}",
                    f"{memory:.0f} to {more:.0f}",
                )
