"""Quality and speed of `thin` and `quantize` beside goodpoints, stein-thinning, coreax and NumPy.

    python benchmarks/compression.py [chain] [worth] [stein] [compress] [descent] [scale]

coreax pins its own JAX. Install it in another environment, and name that Python in COREAX_PYTHON.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

import radonflow as rf
from benchmarks.harness import best_seconds, duration, print_header, print_row

SEEDS = range(3)
LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])[:, None]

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


def chain_of(rows, dim):
    """AR(1) draws from N(0, I) with correlation 0.9."""
    noise = np.random.default_rng(0).normal(size=(rows + 200, dim))
    return lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], noise, axis=0)[200:]


def mmd_to(draws, kernel):
    """The MMD to `draws` as a function of the points, with the draws' own pairs summed once."""

    def gram_mean(x, y):
        squares = (x**2).sum(axis=1)[:, None] + (y**2).sum(axis=1) - 2 * x @ y.T
        return np.exp(-squares / (2 * kernel.bandwidth**2)).mean()

    def varying(points):
        across = np.mean([gram_mean(points, part) for part in np.split(draws, 32)])
        return gram_mean(points, points) - 2 * across

    constant = rf.mmd(draws[:1], draws, kernel=kernel) ** 2 - varying(draws[:1])
    return lambda points: np.sqrt(max(varying(points) + constant, 0))


def chain():
    draws, kernel = chain_of(100_000, 10), rf.GaussianKernel(10**0.5)
    mmd = mmd_to(draws, kernel)

    def report(name, runs, seconds):
        ratios = np.array([points.var(axis=0) / draws.var(axis=0) for points in runs])
        errors = f"{max(map(mmd, runs)):.4f}", f"{abs(ratios - 1).max():.1%}"
        print_row(name, *errors, duration(seconds) if seconds else "")

    print_header("100,000 × 10 to 256", "MMD", "Worst column's variance error", "Time")
    report("Every 390th draw", [draws[::390][:256]], 0)
    spread = draws[np.linspace(0, len(draws) - 1, 16_384).astype(int)]
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "draws.npy", spread)
        seconds, *rows = run_python(os.environ.get("COREAX_PYTHON", sys.executable), COREAX, path)
    report("coreax herding of 16,384 rows, kernel given", [spread[np.array(rows, int)]], seconds)
    for name, compress, options in [
        ("`thin`", rf.thin, {}),
        ("`thin`, kernel given", rf.thin, {"kernel": kernel}),
        ("`thin`, herding, kernel given", rf.thin, {"kernel": kernel, "method": "herding"}),
        ("`quantize`", rf.quantize, {}),
        ("`quantize`, kernel given", rf.quantize, {"kernel": kernel}),
    ]:
        runs = [compress(draws, 256, seed=seed, **options).points for seed in SEEDS]
        report(name, runs, best_seconds(lambda f=compress, o=options: f(draws, 256, **o)))


def gains(runs, draws):
    """How many independent draws each point is worth, for means, variances and marginal CDFs."""
    mean, sd = draws.mean(axis=0), draws.std(axis=0)
    kurtosis = (((draws - mean) / sd) ** 4).mean(axis=0)
    quantiles = np.quantile(draws, LEVELS[:, 0], axis=0)[:, None]
    errors = np.zeros(3)
    for points in runs:
        z, below = (points - mean) / sd, (points < quantiles).mean(axis=1)
        errors += [
            (z.mean(axis=0) ** 2).mean(),
            (((z**2).mean(axis=0) - 1) ** 2 / (kurtosis - 1)).mean(),
            ((below - LEVELS) ** 2 / (LEVELS * (1 - LEVELS))).mean(),
        ]
    return len(runs) / errors / len(runs[0])


def worth():
    rng = np.random.default_rng(1)
    centres = 4 * rng.normal(size=(4, 5))[rng.choice(4, 20_000, p=[0.5, 0.3, 0.15, 0.05])]
    cases = {
        "Log-normal, 5-d": rng.lognormal(size=(20_000, 5)),
        "Four modes, 5-d": centres + rng.normal(size=centres.shape),
        "Normal, 100-d": rng.normal(size=(20_000, 100)),
    }
    print_header("20,000 to 256", "Method", "Energy distance", "Means", "Variances", "CDFs")
    for case, draws in cases.items():
        for name, runs in {
            "every 78th": [draws[seed::78][:256] for seed in SEEDS],
            "`thin`": [rf.thin(draws, 256, seed=seed).points for seed in SEEDS],
            "`quantize`": [rf.quantize(draws, 256, seed=seed).points for seed in SEEDS],
        }.items():
            energy = np.mean([rf.energy_distance(points, draws) for points in runs])
            cells = [
                f"{float(f'{g:.2g}'):,g}" if g < 1e4 else "over 10,000" for g in gains(runs, draws)
            ]
            print_row(case, name, f"{energy:.4f}", *cells)


def numpy_stein_thinning(draws, scores, n):
    """One matrix product and a few passes in place for each row."""
    scales = abs(draws - draws.mean(axis=0)).mean(axis=0)
    x, s, dim = draws / scales, scores * scales, draws.shape[1]
    stacked = np.vstack([x.T, s.T])
    norms, overlaps, zero = (x * x).sum(axis=1), (x * s).sum(axis=1), np.zeros(dim)
    costs, rows = ((s * s).sum(axis=1) + dim) / 2, []
    for _ in range(n):
        rows.append(i := costs.argmin())
        q, both, cross = np.block([[-2 * x[i], zero], [zero, s[i]], [-s[i], -x[i]]]) @ stacked
        q += norms
        q += norms[i] + 1
        np.reciprocal(q, out=q)
        cross += overlaps
        cross += overlaps[i] + dim - 3
        cross += 3 * q
        cross *= q
        cross += both
        cross *= np.sqrt(q, out=q)
        costs += cross
    return np.array(rows)


def stein():
    from stein_thinning.thinning import thin

    print_header("Stein thinning to 256", "`thin`", "NumPy", "stein-thinning", "Same rows")
    for rows, dim in (100_000, 10), (5000, 3), (20_000, 50):
        x = chain_of(rows, dim)
        picks = []
        times = [
            best_seconds(lambda f=f, x=x, picks=picks: picks.append(f(x, -x, 256)))
            for f in (
                lambda x, s, n: rf.thin(x, n, "stein", scores=s).indices,
                numpy_stein_thinning,
                thin,
            )
        ]
        is_same = all(np.array_equal(picks[0], other) for other in picks)
        print_row(f"{rows:,} × {dim}", *map(duration, times), "yes" if is_same else "no")


def compress():
    from goodpoints.compress import compresspp_kt

    print_header("Compress++, 65,536 to 256", "MMD", "goodpoints' MMD", "Time", "goodpoints' time")
    for dim, g in (10, 0), (10, 2), (10, 4), (2, 0), (2, 4):
        draws, kernel = chain_of(65_536, dim), rf.GaussianKernel(dim**0.5)
        mmd = mmd_to(draws, kernel)

        def ours(seed, draws=draws, kernel=kernel, g=g):
            return rf.thin(
                draws, 256, "kernel-thinning", kernel=kernel, oversampling=g, seed=seed
            ).indices

        def theirs(seed, draws=draws, dim=dim, g=g):
            return compresspp_kt(draws, b"gaussian", np.array([2.0 * dim]), g=g, seed=seed)

        errors, times = [], []
        for pick in ours, theirs:
            runs = []
            times.append(
                best_seconds(lambda pick=pick, runs=runs: runs.append(pick(len(runs))), 0.5)
            )
            errors.append(np.mean([mmd(draws[rows]) for rows in runs[:4]]))
        print_row(f"d = {dim}, g = {g}", *(f"{e:.2g}" for e in errors), *map(duration, times))


def scipy_mmd_descent(start, steps):
    """To N(0, I/d) under the Gaussian kernel of bandwidth 1."""
    n, dim = start.shape
    width = 1 + 1 / dim

    def objective(flat):
        x = flat.reshape(n, dim)
        halves = (x * x).sum(axis=1) / 2
        gram = np.column_stack([x, -halves, np.ones(n)]) @ np.vstack([x.T, np.ones(n), -halves])
        sums = np.exp(gram, out=gram) @ np.column_stack([x, np.ones(n)]) / n
        pull = width ** (-dim / 2) * np.exp(-halves / width)
        gradient = sums[:, :-1] - x * (sums[:, -1] - pull / width)[:, None]
        return np.mean(sums[:, -1] - 2 * pull), 2 / n * gradient.ravel()

    options = {"maxiter": steps, "ftol": 0, "gtol": 0}
    with threadpool_limits(1):  # NumPy's and SciPy's pools of threads would fight for the cores
        return minimize(
            objective, start.ravel(), jac=True, method="L-BFGS-B", options=options
        ).x.reshape(n, dim)


def descent():
    print_header("300 steps of MMD descent", "MMD", "SciPy's MMD", "Time", "SciPy's time")
    kernel = rf.GaussianKernel(1.0)
    for n, dim in (64, 4), (1024, 2), (1024, 16):
        target = rf.targets.gaussian(np.zeros(dim), 1 / dim)
        start = np.random.default_rng(0).normal(size=(n, dim)) / np.sqrt(dim)

        def ours(start, steps, target=target):
            return rf.quantize(
                target, len(start), "mmd", kernel=kernel, init=start, steps=steps
            ).points

        errors, times = [], []
        for descend in ours, scipy_mmd_descent:
            runs = []
            times.append(best_seconds(lambda f=descend, x=start, runs=runs: runs.append(f(x, 300))))
            errors.append(rf.mmd(runs[0], target, kernel=kernel))
        print_row(f"n = {n}, d = {dim}", *(f"{e:.2g}" for e in errors), *map(duration, times))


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


if __name__ == "__main__":
    for section in chain, worth, stein, compress, descent, scale:
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()
