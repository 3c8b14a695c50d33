"""Kernel measures and `compare`, beside blocked NumPy, KeOps, SciPy and POT."""

import subprocess
import sys
import time
from functools import partial

import numpy as np
import ot

import radonflow as rf
from benchmarks import blocked
from benchmarks.harness import (
    Case,
    cases,
    draws,
    duration,
    on_one_blas_thread,
    table,
    weights_for,
)

FEW = [(50, 50, 2), (1001, 777, 7), (4096, 4096, 32), (1500, 1500, 300)]
MANY = [
    (50, 50, 2),
    (50, 50, 5000),
    (256, 256, 2),
    (256, 256, 32),
    (257, 301, 10, True),
    (1001, 777, 7, True),
    (64, 20_000, 17),
    (4096, 4096, 2),
    (4096, 4096, 10),
    (4096, 4096, 32),
    (4096, 4096, 256),
    (1000, 1000, 5000),
    (16_384, 16_384, 10),
]


def two_sets(n, m, d, weighted=False):
    u, v = (weights_for(size, True, seed) if weighted else None for seed, size in enumerate((n, m)))
    return draws(n, d), draws(m, d, 1), u, v


def beside_numpy(ours, peer, d, native, agree=1e-7):
    """From 256 columns on, both sides are bound by products of matrices."""
    return Case(ours, {"NumPy": on_one_blas_thread(peer)}, native, agree, 2 if d < 256 else 1)


def keops_mmd(x, y, b):
    from pykeops.numpy import LazyTensor

    def mean(u, v):
        squares = LazyTensor(u[:, None]).sqdist(LazyTensor(v[None]))
        return (squares * (-0.5 / b**2)).exp().sum(axis=1).mean() / len(v)

    return np.sqrt(mean(x, x) - 2 * mean(x, y) + mean(y, y))


@cases("mmd", MANY)
def mmd(n, m, d, weighted=False):
    x, y, u, v = two_sets(n, m, d, weighted)
    b = np.sqrt(d)
    ours = partial(rf.mmd, x, y, rf.GaussianKernel(b), x_weights=u, y_weights=v)
    return beside_numpy(ours, partial(blocked.mmd, x, y, b, u, v), d, ("mmd", x, y, u, v, b))


@cases("mmd, beside KeOps", [(4096, 2), (4096, 32)])
def mmd_beside_keops(n, d):
    x, y, b = draws(n, d), draws(n, d, 1), np.sqrt(d)
    keops_mmd(x[:2], y[:2], b)  # compiles
    ours = partial(rf.mmd, x, y, rf.GaussianKernel(b))
    return Case(ours, {"KeOps": partial(keops_mmd, x, y, b)}, agree=1e-7)


@cases("mmd, default bandwidth", FEW)
def mmd_by_default(n, m, d):
    x, y, *_ = two_sets(n, m, d)
    native = "mmd", x, y, None, None, None
    return beside_numpy(partial(rf.mmd, x, y), partial(blocked.mmd, x, y), d, native, 0.2)


@cases("mmd, to a Gaussian", [(50, 2), (1001, 7), (8192, 32), (500, 1000)])
def mmd_to_gaussian(n, d):
    x, b2 = draws(n, d), float(d)

    def peer():
        within = blocked.total(blocked.gaussian_tiles(x, np.sqrt(b2)), np.full(n, 1 / n))
        across = np.exp(np.einsum("ij,ij->i", x, x) / (-2 * (b2 + 1))).mean()
        shrink = [(b2 / (b2 + k)) ** (d / 2) for k in (1, 2)]
        return np.sqrt(within - 2 * shrink[0] * across + shrink[1])

    ours = partial(rf.mmd, x, rf.targets.gaussian(np.zeros(d)), rf.GaussianKernel(np.sqrt(d)))
    return beside_numpy(ours, peer, d, ("mmd_to_gaussian", x))


@cases("mmd_squared_unbiased", FEW)
def mmd_squared_unbiased(n, m, d):
    (x, y, *_), b = two_sets(n, m, d), np.sqrt(d)
    peer = partial(blocked.unbiased_square, partial(blocked.gaussian_tiles, b=b), 1, x, y)
    ours = partial(rf.mmd_squared_unbiased, x, y, rf.GaussianKernel(b))
    return beside_numpy(ours, peer, d, ("mmd_squared_unbiased", x, y, None, None, b))


@cases("mmd_squared_gradient", FEW)
def mmd_squared_gradient(n, m, d):
    (x, y, *_), b = two_sets(n, m, d), np.sqrt(d)
    ours = partial(rf.mmd_squared_gradient, x, y, rf.GaussianKernel(b))
    native = "mmd_squared_gradient", x, y, None, None, b
    return beside_numpy(ours, partial(blocked.mmd_gradient, x, y, b), d, native)


def sorted_energy_distance(x, y):
    """2∫(F − G)² for sets of one size. The last bit of each value says which set it is from."""
    pooled = np.concatenate([x.view(np.int64) | 1, y.view(np.int64) & ~1]).ravel()
    pooled.view(float).sort()
    gaps = np.cumsum(2 * (pooled[:-1] & 1) - 1) / len(x)
    return np.sqrt(2 * (gaps * gaps) @ np.diff(pooled.view(float)))


@cases("energy_distance", [*FEW, (257, 301, 10, True), (50, 50, 1), (10**6, 10**6, 1)])
def energy_distance(n, m, d, weighted=False):
    x, y, u, v = two_sets(n, m, d, weighted)
    peer = sorted_energy_distance if d == 1 else partial(blocked.energy_distance, u=u, v=v)
    ours = partial(rf.energy_distance, x, y, x_weights=u, y_weights=v)
    return beside_numpy(ours, partial(peer, x, y), d, ("energy_distance", x, y, u, v, None))


@cases("energy_squared_unbiased", FEW)
def energy_squared_unbiased(n, m, d):
    x, y, *_ = two_sets(n, m, d)
    return beside_numpy(
        partial(rf.energy_squared_unbiased, x, y),
        lambda: -blocked.unbiased_square(blocked.distance_tiles, 0, x, y),
        d,
        ("energy_squared_unbiased", x, y, None, None, None),
    )


@cases("energy_squared_gradient", FEW)
def energy_squared_gradient(n, m, d):
    x, y, *_ = two_sets(n, m, d)
    ours, peer = (partial(f, x, y) for f in (rf.energy_squared_gradient, blocked.energy_gradient))
    return beside_numpy(ours, peer, d, ("energy_squared_gradient", x, y, None, None, None))


@cases("ksd", [(n, *rest) for n, m, *rest in MANY if m < 2 * n])
def ksd(n, d, weighted=False):
    (x, _, u, _), b = two_sets(n, 1, d, weighted), np.sqrt(d)
    s = -x
    ours = partial(rf.ksd, x, s, rf.IMQKernel(b), x_weights=u)
    native = "ksd", x, s, u, None, b
    return beside_numpy(ours, lambda: np.sqrt(blocked.ksd_square(x, s, b, u)), d, native)


@cases("ksd_squared_unbiased", [(n, d) for n, _, d in FEW])
def ksd_squared_unbiased(n, d):
    x, b = draws(n, d), np.sqrt(d)
    s = -x

    def peer():
        diagonal = np.vdot(s, s) / n + d / b**2
        return (n * blocked.ksd_square(x, s, b) - diagonal) / (n - 1)

    ours = partial(rf.ksd_squared_unbiased, x, s, rf.IMQKernel(b))
    return beside_numpy(ours, peer, d, ("ksd_squared_unbiased", x, s, None, None, b))


@cases("ksd_squared_gradient", [(n, d) for n, _, d in FEW])
def ksd_squared_gradient(n, d):
    x, b = draws(n, d), np.sqrt(d)
    ours = partial(rf.ksd_squared_gradient, x, rf.targets.gaussian(np.zeros(d)), rf.IMQKernel(b))
    return beside_numpy(ours, partial(blocked.ksd_gradient, x, b), d, ("ksd_squared_gradient", x))


@cases("median_distance", [(50, 2), (256, 32), (1001, 7), (8192, 32), (1500, 300)])
def median_distance(n, d):
    x = draws(n, d)
    ours, peer = (partial(f, x) for f in (rf.median_distance, blocked.median_distance))
    return beside_numpy(ours, peer, d, ("median_distance", x))


def peer_compare(x, y):
    """The work of `compare`, on subsets of the same sizes: each distance, then its level."""
    rng, d = np.random.default_rng(0), x.shape[1]

    def some(points, most):
        is_large = len(points) > most
        return points[rng.choice(len(points), most, replace=False)] if is_large else points

    def simulated(measure, most_x, most_y, repeats):
        a, b = some(x, most_x), some(y, most_y)
        pool = y if len(y) >= min(len(a) + len(b), 4 * len(a)) else np.vstack([a, b])
        sets = [rng.permutation(some(pool, len(a) + len(b))) for _ in range(repeats)]
        levels = blocked.POOL.map(lambda z: measure(z[: len(a)], z[len(a) :], 16), sets)
        return measure(a, b, 256), list(levels)

    def sliced(a, b, count):
        directions = rng.standard_normal((count, d))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        ends = np.union1d(*(np.arange(1, len(z) + 1) / len(z) for z in (a, b)))
        widths = np.diff(ends, prepend=0)
        ranks = [((ends - widths / 2) * len(z)).astype(int) for z in (a, b)]

        def squares(rows):
            p, q = (np.sort(directions[rows] @ z.T) for z in (a, b))
            return (np.square(p[:, ranks[0]] - q[:, ranks[1]]) @ widths).sum()

        return np.sqrt(sum(blocked.over_blocks(count, squares, 16)) / count)

    def exact(a, b, _):
        return np.sqrt(ot.emd2([], [], ot.dist(a, b), numItermax=10**9))

    most = int(np.sqrt(2e10 / (d + 25)))
    a = some(x, most)
    b, few = some(y, 2 * most - len(a)), some(y, 2048)
    spreads = blocked.gaussian_tiles(few, np.sqrt(d)), blocked.distance_tiles(few)
    plan = [np.clip(2**20 // len(other), 1024, 4096) for other in (y, x)]
    return [
        blocked.mmd(a, b),
        blocked.energy_distance(a, b),
        [blocked.total(tiles, np.ones(len(few))) for tiles in spreads],
        simulated(sliced, *[4_000_000 // (d + 50)] * 2, 16),
        simulated(exact, *plan, 32 if len(x) * len(y) < 2**16 else 4),
    ]


@cases("compare", [(50, 50, 2), (257, 4001, 10), (1000, 1000, 300), (1024, 10**6, 10)])
def compare(n, m, d):
    x, y, *_ = two_sets(n, m, d)
    peer = on_one_blas_thread(partial(peer_compare, x, y))
    return Case(partial(rf.compare, x, y), {"NumPy and POT": peer}, ("compare", x, y))


@table
def memory():
    script = """
import numpy as np, radonflow as rf, re
rf.mmd(*np.random.default_rng(0).normal(size=(2, 200_000, 10)))
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1024)
"""
    start = time.perf_counter()
    megabytes = int(subprocess.check_output([sys.executable, "-c", script]))
    seconds = duration(time.perf_counter() - start)
    print(f"\nMMD of two sets of 200,000 points in 10 dimensions: {seconds}, {megabytes} MiB.")
