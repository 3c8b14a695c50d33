"""How well the points of `thin` and `quantize` stand for their draws.

coreax pins its own JAX. To include it, install it in another environment, and name that Python in
COREAX_PYTHON.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import radonflow as rf
from benchmarks.compression import chain_of, mmd_to
from benchmarks.harness import best_seconds, duration, print_header, print_row, table

SEEDS = range(3)

# Times the second call, so that compilation is left out.
COREAX = """
import sys, time, numpy as np, coreax
from coreax.kernels import SquaredExponentialKernel
from coreax.solvers import KernelHerding
import equinox
data = coreax.Data(np.load(sys.argv[1]))
solver = KernelHerding(256, SquaredExponentialKernel(10**0.5), block_size=1024)
reduce = equinox.filter_jit(solver.reduce)
for _ in range(2):
    start = time.perf_counter()
    rows = np.asarray(reduce(data)[0].unweighted_indices)
    seconds = time.perf_counter() - start
print(seconds, *rows)
"""


def run_python(python, program, *arguments):
    command = [python, "-c", program, *map(str, arguments)]
    return np.array(
        subprocess.check_output(command, text=True).splitlines()[-1].split(), dtype=float
    )


@table
def chain():
    x, kernel = chain_of(100_000, 10), rf.GaussianKernel(10**0.5)
    mmd = mmd_to(x, kernel)

    def report(name, runs, seconds):
        ratios = np.array([points.var(axis=0) / x.var(axis=0) for points in runs])
        errors = f"{max(map(mmd, runs)):.4f}", f"{abs(ratios - 1).max():.1%}"
        print_row(name, *errors, duration(seconds) if seconds else "")

    print_header("100,000 × 10 to 256", "MMD", "Worst column's variance error", "Time")
    report("Every 390th draw", [x[::390][:256]], 0)
    if python := os.environ.get("COREAX_PYTHON"):
        spread = x[np.linspace(0, len(x) - 1, 16_384).astype(int)]
        with tempfile.TemporaryDirectory() as folder:
            np.save(path := Path(folder) / "draws.npy", spread)
            seconds, *rows = run_python(python, COREAX, path)
        report(
            "coreax herding of 16,384 rows, kernel given", [spread[np.array(rows, int)]], seconds
        )
    for name, compress, options in [
        ("`thin`", rf.thin, {}),
        ("`thin`, kernel given", rf.thin, {"kernel": kernel}),
        ("`thin`, herding, kernel given", rf.thin, {"kernel": kernel, "method": "herding"}),
        ("`quantize`", rf.quantize, {}),
        ("`quantize`, kernel given", rf.quantize, {"kernel": kernel}),
    ]:
        runs = [compress(x, 256, seed=seed, **options).points for seed in SEEDS]
        report(name, runs, best_seconds(lambda f=compress, o=options: f(x, 256, **o)))
