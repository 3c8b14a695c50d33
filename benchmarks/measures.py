"""Kernel measures and `compare`, beside blocked NumPy and POT."""

from functools import partial

import numpy as np
import ot

import radonflow as rf
from benchmarks import blocked
from benchmarks.harness import (
    Case,
    cases,
    draws,
    on_one_blas_thread,
    weights_for,
)

SIZES = [(50, 50, 2), (1001, 777, 7, True), (4096, 4096, 32), (1500, 1500, 300)]


def two_sets(n, m, d, weighted=False):
    u, v = (weights_for(size, True, seed) if weighted else None for seed, size in enumerate((n, m)))
    return draws(n, d), draws(m, d, 1), u, v


def beside_numpy(ours, peer, native):
    return Case(ours, {"NumPy": on_one_blas_thread(peer)}, native, agree=1e-7)


@cases("mmd", [*SIZES, (64, 20_000, 17)])
def mmd(n, m, d, weighted=False):
    (x, y, u, v), b = two_sets(n, m, d, weighted), np.sqrt(d)
    ours = partial(rf.mmd, x, y, rf.GaussianKernel(b), x_weights=u, y_weights=v)
    return beside_numpy(ours, partial(blocked.mmd, x, y, b, u, v), ("mmd", x, y, u, v, b))


@cases("ksd", [(n, *rest) for n, _, *rest in SIZES])
def ksd(n, d, weighted=False):
    (x, _, u, _), b = two_sets(n, 1, d, weighted), np.sqrt(d)
    ours = partial(rf.ksd, x, s := -x, rf.IMQKernel(b), x_weights=u)
    return beside_numpy(ours, lambda: np.sqrt(blocked.ksd_square(x, s, b, u)), ("ksd", x, s, u, b))


def sorted_energy_distance(x, y):
    """2∫(F − G)² for sets of one size. The last bit of each value says which set it is from."""
    pooled = np.concatenate([x.view(np.int64) | 1, y.view(np.int64) & ~1]).ravel()
    pooled.view(float).sort()
    gaps = np.cumsum(2 * (pooled[:-1] & 1) - 1) / len(x)
    return np.sqrt(2 * (gaps * gaps) @ np.diff(pooled.view(float)))


@cases("energy_distance", [*SIZES, (10**6, 10**6, 1)])
def energy_distance(n, m, d, weighted=False):
    x, y, u, v = two_sets(n, m, d, weighted)
    peer = sorted_energy_distance if d == 1 else partial(blocked.energy_distance, u=u, v=v)
    ours = partial(rf.energy_distance, x, y, x_weights=u, y_weights=v)
    return beside_numpy(ours, partial(peer, x, y), ("energy_distance", x, y, u, v))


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


@cases("compare", [(50, 50, 2), (257, 4001, 10), (1000, 1000, 300)])
def compare(n, m, d):
    x, y, *_ = two_sets(n, m, d)
    peer = on_one_blas_thread(partial(peer_compare, x, y))
    return Case(partial(rf.compare, x, y), {"NumPy and POT": peer}, ("compare", x, y))
