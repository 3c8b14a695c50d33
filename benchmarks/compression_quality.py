"""How well the points of `thin` and `quantize` stand for their draws, and their cost at scale.

coreax pins its own JAX. To include it, install it in another environment, and name that Python in
COREAX_PYTHON.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import radonflow as rf
from benchmarks.compression import chain_of, mmd_to
from benchmarks.harness import best_seconds, duration, print_header, print_row, table
from benchmarks.worth import reference_from, squared_errors, worth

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

SCALE = """
import re, sys, time, numpy as np, radonflow as rf
peak = lambda: int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1])
x = np.random.default_rng(0).normal(size=(int(sys.argv[1]), 50))
before, start = peak(), time.perf_counter()
few = getattr(rf, sys.argv[2])(x, int(sys.argv[3])).points
seconds, after = time.perf_counter() - start, peak()
print(seconds, (after - before) / 1024, abs(few.var(axis=0) / x.var(axis=0) - 1).max())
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


@table
def other_shapes():
    rng = np.random.default_rng(1)
    centres = 4 * rng.normal(size=(4, 5))[rng.choice(4, 20_000, p=[0.5, 0.3, 0.15, 0.05])]
    shapes = {
        "Log-normal, 5-d": rng.lognormal(size=(20_000, 5)),
        "Four modes, 5-d": centres + rng.normal(size=centres.shape),
        "Normal, 100-d": rng.normal(size=(20_000, 100)),
    }
    print_header("20,000 to 256", "Method", "Energy distance", "Means", "Variances", "CDFs")
    for case, x in shapes.items():
        reference = reference_from(x)
        for name, runs in {
            "every 78th": [x[seed::78][:256] for seed in SEEDS],
            "`thin`": [rf.thin(x, 256, seed=seed).points for seed in SEEDS],
            "`quantize`": [rf.quantize(x, 256, seed=seed).points for seed in SEEDS],
        }.items():
            energy = np.mean([rf.energy_distance(points, x) for points in runs])
            gains = worth([squared_errors(points, reference) for points in runs]) / 256
            cells = [f"{float(f'{g:.2g}'):,g}" if g < 1e4 else "over 10,000" for g in gains]
            print_row(case, name, f"{energy:.4f}", *cells)


@table
def scale():
    print_header("50 columns", "Time", "Memory beyond the input", "Worst column's variance error")
    sizes = [(rows, "thin", 1000) for rows in (125_000, 250_000, 500_000, 1_000_000)]
    for rows, function, n in [*sizes, (1_000_000, "thin", 10_000), (1_000_000, "quantize", 1000)]:
        seconds, megabytes, error = run_python(sys.executable, SCALE, rows, function, n)
        print_row(
            f"`{function}`, {rows:,} to {n:,}",
            duration(seconds),
            f"{megabytes:.0f} MB",
            f"{error:.2%}",
        )
