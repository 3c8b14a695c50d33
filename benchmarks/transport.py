"""Wasserstein distances and the L2 star discrepancy, beside NumPy, POT and SciPy."""

from functools import partial

import numpy as np
import ot
from scipy.stats import qmc

import radonflow as rf
from benchmarks.harness import (
    CORES,
    POOL,
    Case,
    cases,
    draws,
    on_one_blas_thread,
    weights_for,
)
from benchmarks.measures import two_sets


def unit_rows(count, d):
    directions = draws(count, d, 2)
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def sorted_rows(directions, points):
    rows = directions @ points.T
    rows.sort()
    return rows


def in_batches(powers, directions, p=2):
    """NumPy peers from `powers`, which gives W_p^p for each of some directions: one batch on the
    threads of BLAS, and batches of several sizes on a thread for each core."""

    def spread(batch):
        parts = np.split(directions, range(batch, len(directions), batch))
        return np.mean(np.concatenate(list(POOL.map(powers, parts)))) ** (1 / p)

    batches = {4, 16, -(-len(directions) // CORES)}
    peers = {
        f"NumPy ({size} at once)": on_one_blas_thread(partial(spread, size)) for size in batches
    }
    return peers | {"NumPy": lambda: np.mean(powers(directions)) ** (1 / p)}


def equal_squares(x, y, directions):
    gaps = sorted_rows(directions, x)
    gaps -= sorted_rows(directions, y)
    return np.vecdot(gaps, gaps) / len(x)


def quantile_plan(x_levels, y_levels):
    """The ranks between which mass moves, and how much."""
    levels = np.sort(np.concatenate([[0], x_levels, y_levels]))
    ranks = (np.searchsorted(own[:-1], levels[1:]) for own in (x_levels, y_levels))
    return *ranks, np.diff(levels)


def unequal_powers(x, y, a, b, p):
    """With equal weights, one plan serves every direction."""
    if a is None:
        i, j, masses = quantile_plan(*(np.arange(1, len(z) + 1) / len(z) for z in (x, y)))
        return lambda d: (
            abs(sorted_rows(d, x).take(i, 1) - sorted_rows(d, y).take(j, 1)) ** p @ masses
        )

    def power(s, t):
        first, second = s.argsort(), t.argsort()
        i, j, masses = quantile_plan(a[first].cumsum(), b[second].cumsum())
        return abs(s[first[i]] - t[second[j]]) ** p @ masses

    return lambda d: np.array(list(map(power, d @ x.T, d @ y.T)))


@cases("sliced_wasserstein", [(50, 2, 256), (1024, 10, 256), (100_000, 10, 100), (4096, 1000, 256)])
def sliced(n, d, directions):
    x, y, directions = draws(n, d), draws(n, d, 1), unit_rows(directions, d)
    return Case(
        partial(rf.sliced_wasserstein, x, y, directions=directions),
        in_batches(partial(equal_squares, x, y), directions),
        native=("sliced_wasserstein", x, y, None, None, 2, directions),
        agree=1e-9,
    )


@cases("sliced_wasserstein", [(256, 10_000, 10, 1), (5000, 5000, 10, 1.5, True)])
def sliced_unequal(n, m, d, p, weighted=False):
    (x, y, a, b), directions = two_sets(n, m, d, weighted), unit_rows(256, d)
    pot = partial(ot.sliced_wasserstein_distance, x, y, a, b, p=p, projections=directions.T)
    return Case(
        partial(rf.sliced_wasserstein, x, y, p, directions=directions, x_weights=a, y_weights=b),
        in_batches(unequal_powers(x, y, a, b, p), directions, p) | {"POT": pot},
        native=("sliced_wasserstein", x, y, a, b, p, directions),
        agree=1e-8,
    )


@cases("wasserstein", [(1_000_000, 1), (100_000, 1, True)])
def on_a_line(n, d, weighted=False):
    x, y, a, b = two_sets(n, n, d, weighted)

    def numpy(mapper):
        gaps, second = mapper(np.sort, (x[:, 0], y[:, 0]))
        gaps -= second
        return np.sqrt(gaps @ gaps / n)

    if weighted:
        peers = {
            "NumPy": lambda: np.sqrt(unequal_powers(x, y, a, b, 2)(np.ones((1, 1)))),
            "POT": lambda: np.sqrt(ot.emd2_1d(x, y, a, b)),
        }
    else:
        peers = {"NumPy": partial(numpy, map), "NumPy (threads)": partial(numpy, POOL.map)}
    return Case(
        partial(rf.wasserstein, x, y, x_weights=a, y_weights=b),
        {name: on_one_blas_thread(peer) for name, peer in peers.items()},
        native=("wasserstein", x, y, a, b),
        agree=1e-6,
    )


@cases(
    "wasserstein",
    [(50, 50, 2), (301, 257, 5, True), (2048, 2048, 2), (2048, 2048, 256), (256, 10_000, 3)],
)
def wasserstein(n, m, d, weighted=False):
    """POT's time includes its cost matrix, as ours does, and its cap on iterations is lifted."""
    x, y, a, b = two_sets(n, m, d, weighted)
    masses = (a, b) if weighted else (weights_for(n, False), weights_for(m, False))
    return Case(
        partial(rf.wasserstein, x, y, x_weights=a, y_weights=b),
        {"POT": lambda: np.sqrt(ot.emd2(*masses, ot.dist(x, y), numItermax=10**9))},
        native=("wasserstein", x, y, a, b),
        agree=1e-8,
    )


@cases("l2_star_discrepancy", [(50, 2), (4096, 32)])
def l2_star(n, d):
    x = np.random.default_rng(0).random((n, d))
    scipy = partial(qmc.discrepancy, x, method="L2-star")
    return Case(
        partial(rf.l2_star_discrepancy, x),
        {"SciPy": scipy, "SciPy (threads)": partial(scipy, workers=-1)},
        agree=1e-6,
    )
