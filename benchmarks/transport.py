"""Sliced and exact Wasserstein distances and discrepancies, beside NumPy, POT and SciPy.

usage: python benchmarks/transport.py [sliced] [exact] [uniformity]
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import ot
from scipy.stats import qmc
from threadpoolctl import threadpool_limits

import radonflow as rf
from benchmarks.harness import best_seconds, duration, print_header, print_row

RNG = np.random.default_rng(0)
POOL = ThreadPoolExecutor(os.cpu_count())


def numpy_sliced(x, y, directions, batch, mapper):
    """Batches of directions, each projected and then sorted in place."""

    def squares(first):
        a, b = (directions[first : first + batch] @ points.T for points in (x, y))
        a.sort()
        b.sort()
        a -= b
        return np.vdot(a, a)

    total = sum(mapper(squares, range(0, len(directions), batch)))
    return np.sqrt(total / (len(x) * len(directions)))


def best_numpy_sliced(x, y, directions):
    """The time of the best batch size, with a thread for each core or none."""
    plans = [(batch, POOL.map) for batch in (4, 16, -(-len(directions) // os.cpu_count()))]
    with threadpool_limits(1):
        return min(
            best_seconds(partial(numpy_sliced, x, y, directions, *plan), budget=0.2)
            for plan in [*plans, (len(directions), map)]
        )


def print_times(*cells, ours, peer):
    print_row(*cells, duration(ours), duration(peer), f"{peer / ours:.1f}")


def sliced():
    print_header("n", "d", "Directions", "One thread", "radonflow", "NumPy", "Ratio")
    for n, d, count in [
        (50, 2, 256),
        (257, 3, 256),
        (1024, 10, 256),
        (10_000, 10, 256),
        (100_000, 2, 100),
        (100_000, 10, 100),
        (1_000_000, 3, 32),
        (4096, 1000, 256),
    ]:
        x, y, directions = (RNG.normal(size=(rows, d)) for rows in (n, n, count))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        ours = partial(rf.sliced_wasserstein, x, y, directions=directions)
        assert np.isclose(ours(), numpy_sliced(x, y, directions, 16, map), rtol=1e-9, atol=0)
        alone = duration(best_seconds(partial(ours, threads=1)))
        peer = best_numpy_sliced(x, y, directions)
        print_times(n, d, count, alone, ours=best_seconds(ours), peer=peer)

    print_header("n", "m", "p", "Weights", "radonflow", "POT", "Ratio")
    for n, m, p, weighted in [(50, 50, 2, False), (256, 10_000, 1, False), (5000, 5000, 1.5, True)]:
        x, y, a, b = problem(n, m, 10, weighted)
        ours = best_seconds(partial(rf.sliced_wasserstein, x, y, p, x_weights=a, y_weights=b))
        peer = best_seconds(partial(ot.sliced_wasserstein_distance, x, y, a, b, 256, p))
        print_times(n, m, p, "unequal" if weighted else "equal", ours=ours, peer=peer)


def problem(n, m, d, weighted):
    a, b = (RNG.random(k) if weighted else np.ones(k) for k in (n, m))
    return RNG.normal(size=(n, d)), RNG.normal(size=(m, d)), a / a.sum(), b / b.sum()


def pot_exact(x, y, a, b):
    return ot.emd2(a, b, ot.dist(x, y), numItermax=10**9)


def exact():
    print_header("n", "m", "d", "Weights", "radonflow", "POT", "Ratio")
    for n, m, d, weighted in [
        (50, 50, 2, False),
        (301, 257, 5, True),
        (2048, 2048, 2, False),
        (2048, 2048, 2, True),
        (2048, 2048, 256, False),
        (256, 10_000, 3, False),
        (8192, 8192, 2, False),
        (8192, 8192, 10, False),
    ]:
        x, y, a, b = problem(n, m, d, weighted)
        ours = best_seconds(partial(rf.wasserstein, x, y, x_weights=a, y_weights=b))
        peer = best_seconds(partial(pot_exact, x, y, a, b))
        print_times(n, m, d, "unequal" if weighted else "equal", ours=ours, peer=peer)


def uniformity():
    print_header("n", "d", "L2 star discrepancy", "SciPy", "Ratio")
    for n, d in [(50, 2), (4096, 2), (4096, 32)]:
        x = RNG.random((n, d))
        peer = min(
            best_seconds(partial(qmc.discrepancy, x, method="L2-star", workers=workers))
            for workers in (1, -1)
        )
        print_times(n, d, ours=best_seconds(partial(rf.l2_star_discrepancy, x)), peer=peer)

    print_header("Points", "n", "d", "Bounds at effort 1", "Time", "Time for the exact value")
    for n, d in [(1024, 2), (16384, 2), (1024, 3), (256, 5), (64, 8), (1024, 8)]:
        for name, x in [("random", RNG.random((n, d))), ("Sobol", qmc.Sobol(d, seed=0).random(n))]:
            bounds = "{:.3g} to {:.3g}".format(*rf.star_discrepancy_bounds(x))
            seconds = best_seconds(partial(rf.star_discrepancy_bounds, x), budget=0.05)
            try:
                whole = duration(best_seconds(partial(rf.star_discrepancy, x), budget=0.05))
            except ValueError:
                whole = "refused"
            print_row(name, n, d, bounds, duration(seconds), whole)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sliced, exact, uniformity)}
    for name in sys.argv[1:] or parts:
        parts[name]()
