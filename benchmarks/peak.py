"""The share of the machine's measured peak that pair sums and the Radon step reach."""

from functools import partial

import numpy as np

import radonflow as rf
from benchmarks import harness
from benchmarks.flows import STEP, stepping
from benchmarks.harness import CORES, POOL, best_seconds, draws, print_header, print_row, table

# Arrays of the particles' size that a step reads or writes: 4 to project points and scores, 3 to
# solve the slices, 2 to lift, 3 to move, 2 for the target and 1 to check its scores.
STEP_PASSES = 15


def share_and_gain(work, amount, peak):
    """The share of `peak` a second on all threads, and their gain over one."""
    seconds = best_seconds(work, 0.5)
    gain = best_seconds(partial(work, threads=1), 0.5) / seconds
    return f"{amount / seconds / peak:.0%}, {gain:.2f}×"


@table
def arithmetic():
    """Only multiply-adds count: 9 for exp, d for a distance, and one for each number summed."""
    if not harness.native_program:
        return print("\nThe peak arithmetic needs --native.")
    peak = CORES * 2e9 / harness.native_seconds("multiply_adds", 2e9)
    print(f"\nMultiply-adds in registers run at {2 * peak / 1e9:.0f} GFLOP/s.")
    print_header("d", "MMD: share, threads", "KSD", "SVGD")
    n = 8192
    for d in (2, 10, 32, 256):
        x, kernel = draws(n, d), rf.GaussianKernel(np.sqrt(d))
        calls = [
            (partial(rf.mmd, x[: n // 2], x[n // 2 :], kernel), d + 10),
            (partial(rf.ksd, x, -x, kernel), 3 * d + 13),
            (stepping(rf.SVGD(kernel=kernel, step_size=STEP), x), 3 * d + 11),
        ]
        print_row(d, *(share_and_gain(call, n * n / 2 * count, peak) for call, count in calls))
    return None


@table
def bandwidth():
    """The peak is that of a += b, two reads and a write, on 512 MB shared among the cores."""
    pairs = np.ones((CORES, 2, 2**25 // CORES))
    seconds = best_seconds(lambda: list(POOL.map(lambda ab: np.add(*ab, out=ab[0]), pairs)), 0.5)
    peak = 1.5 * pairs.nbytes / seconds
    print(f"\nMemory moves {peak / 1e9:.0f} GB/s.")
    print_header("n", "d", "RadonSobolev: share, threads", "RadonWasserstein")
    for n, d in ((100_000, 32), (1_000_000, 3), (1_000_000, 32), (30_000, 1000)):
        x = draws(n, d)
        steps = (
            stepping(flow(step_size=STEP, directions="frame"), x)
            for flow in (rf.RadonSobolev, rf.RadonWasserstein)
        )
        print_row(f"{n:,}", d, *(share_and_gain(s, STEP_PASSES * x.nbytes, peak) for s in steps))
