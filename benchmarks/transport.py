"""Wasserstein and Hellinger distances and star discrepancies, beside NumPy, POT and SciPy."""

from functools import partial

import numpy as np
import ot
from scipy.stats import norm, qmc

import radonflow as rf
from benchmarks.harness import (
    CORES,
    POOL,
    Case,
    cases,
    draws,
    duration,
    on_one_blas_thread,
    print_header,
    print_row,
    table,
    timed,
    weights_for,
)


def two_sets(n, m, d, weighted):
    a, b = (weights_for(k, True, seed) if weighted else None for seed, k in enumerate((n, m)))
    return draws(n, d), draws(m, d, 1), a, b


def unit_rows(count, d):
    directions = draws(count, d, 2)
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def sorted_rows(directions, points):
    rows = directions @ points.T
    rows.sort()
    return rows


def in_batches(powers, directions, p=2, combine=np.mean):
    """NumPy peers from `powers`, which gives W_p^p for each of some directions: one batch on the
    threads of BLAS, and batches of several sizes on a thread for each core."""

    def spread(batch):
        parts = np.split(directions, range(batch, len(directions), batch))
        return combine(np.concatenate(list(POOL.map(powers, parts)))) ** (1 / p)

    batches = {4, 16, -(-len(directions) // CORES)}
    peers = {
        f"NumPy ({size} at once)": on_one_blas_thread(partial(spread, size)) for size in batches
    }
    return peers | {"NumPy": lambda: combine(powers(directions)) ** (1 / p)}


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


@cases(
    "sliced_wasserstein",
    [
        (50, 2, 256),
        (257, 3, 256),
        (1024, 10, 256),
        (3001, 5, 256),
        (10_000, 10, 256),
        (100_000, 2, 100),
        (100_000, 10, 100),
        (1_000_000, 3, 32),
        (20_001, 77, 256),
        (4096, 1000, 256),
        (10_000, 5000, 100),
    ],
)
def sliced(n, d, directions):
    x, y, directions = draws(n, d), draws(n, d, 1), unit_rows(directions, d)
    return Case(
        partial(rf.sliced_wasserstein, x, y, directions=directions),
        in_batches(partial(equal_squares, x, y), directions),
        native=("sliced_wasserstein", x, y, None, None, 2, directions),
        agree=1e-9,
        goal=2 if d < 64 else 1,
    )


@cases(
    "sliced_wasserstein",
    [(50, 73, 10, 2), (256, 10_000, 10, 1), (99, 50, 3, 2, True), (5000, 5000, 10, 1.5, True)],
)
def sliced_unequal(n, m, d, p, weighted=False):
    (x, y, a, b), directions = two_sets(n, m, d, weighted), unit_rows(256, d)
    pot = partial(ot.sliced_wasserstein_distance, x, y, a, b, p=p, projections=directions.T)
    return Case(
        partial(rf.sliced_wasserstein, x, y, p, directions=directions, x_weights=a, y_weights=b),
        in_batches(unequal_powers(x, y, a, b, p), directions, p) | {"POT": pot},
        native=("sliced_wasserstein", x, y, a, b, p, directions),
        agree=1e-8,
    )


@cases("sliced_wasserstein", [(256, 4, "Gaussian"), (30_001, 10, "Gaussian")])
def sliced_to_target(n, d, target):
    x, directions = draws(n, d), unit_rows(256, d)
    moments = -np.diff(norm.pdf(norm.ppf(np.arange(n + 1) / n)))

    def squares(some):
        rows = sorted_rows(some, x)
        return 1 + np.vecdot(rows, rows) / n - 2 * (rows @ moments)

    gaussian = rf.targets.gaussian(np.zeros(d), 1.0)
    return Case(
        partial(rf.sliced_wasserstein, x, gaussian, directions=directions),
        in_batches(squares, directions),
        native=("sliced_wasserstein_to_normal", x, directions),
        agree=1e-7,
    )


@cases("sliced_wasserstein_estimate", [(100, 3), (20_000, 7)])
def sliced_estimate(n, d):
    x, y, directions = draws(n, d), draws(n, d, 1), unit_rows(256, d)

    def with_error(squares):
        mean = squares.mean()
        return np.array([mean, squares.var(ddof=1) / len(squares) / (4 * mean)])

    return Case(
        partial(rf.sliced_wasserstein_estimate, x, y, directions=directions),
        in_batches(partial(equal_squares, x, y), directions, combine=with_error),
        native=("sliced_wasserstein_estimate", x, y, None, None, 2, directions),
        agree=1e-9,
    )


@cases("wasserstein", [(50, 1), (4097, 1), (1_000_000, 1), (100_000, 1, True)])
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


def exact(function, n, m, d, weighted):
    """POT's time includes its cost matrix, as ours does, and its cap on iterations is lifted."""
    x, y, a, b = two_sets(n, m, d, weighted)
    masses = (a, b) if weighted else (weights_for(n, False), weights_for(m, False))
    return Case(
        partial(getattr(rf, function), x, y, x_weights=a, y_weights=b),
        {"POT": lambda: np.sqrt(ot.emd2(*masses, ot.dist(x, y), numItermax=10**9))},
        native=(function, x, y, a, b),
        agree=1e-8 if function == "wasserstein" else None,
        goal=2 if d < max(n, m) else 1,
    )


@cases(
    "wasserstein",
    [
        (50, 50, 2),
        (301, 257, 5, True),
        (2048, 2048, 2),
        (2048, 2048, 2, True),
        (2048, 2048, 256),
        (500, 501, 5000),
        (256, 10_000, 3),
        (3, 30_000, 2),
        (30_000, 40, 4, True),
        (8192, 8192, 2),
        (8192, 8192, 10),
    ],
)
def wasserstein(n, m, d, weighted=False):
    return exact("wasserstein", n, m, d, weighted)


@cases("optimal_transport", [(50, 61, 3), (1000, 999, 1), (1001, 3000, 20, True)])
def optimal_transport(n, m, d, weighted=False):
    return exact("optimal_transport", n, m, d, weighted)


def numpy_hellinger(a, b):
    gaps = np.sqrt(a)
    gaps *= np.sqrt(b.sum() / a.sum())
    gaps -= np.sqrt(b)
    return 2 * np.sqrt(gaps @ gaps / b.sum())


def between_weights(function, peer, n):
    a, b = weights_for(n, True), weights_for(n, True, 1)
    return Case(
        partial(getattr(rf, function), a, b),
        {"NumPy": partial(peer, a, b)},
        native=(function, a, b),
        agree=1e-12,
        takes_threads=False,
    )


@cases("hellinger", [(50,), (4097,), (1_000_000,)])
def hellinger(n):
    return between_weights("hellinger", numpy_hellinger, n)


@cases("spherical_hellinger", [(50,), (1_000_000,)])
def spherical_hellinger(n):
    return between_weights(
        "spherical_hellinger", lambda a, b: 4 * np.arcsin(numpy_hellinger(a, b) / 4), n
    )


def in_cube(n, d):
    return np.random.default_rng(0).random((n, d))


@cases("l2_star_discrepancy", [(50, 2), (257, 1), (4096, 2), (4096, 32), (301, 300)])
def l2_star(n, d):
    x = in_cube(n, d)
    scipy = partial(qmc.discrepancy, x, method="L2-star")
    return Case(
        partial(rf.l2_star_discrepancy, x),
        {"SciPy": scipy, "SciPy (threads)": partial(scipy, workers=-1)},
        native=("l2_star_discrepancy", x),
        agree=1e-6,
    )


def numpy_star(x):
    """Counts the points below every corner of their grid, one slab of it at a time."""
    n, d = x.shape
    if d == 1:
        return 0.5 / n + abs(np.sort(x[:, 0]) - (np.arange(n) + 0.5) / n).max()
    x = x[x[:, 0].argsort()]
    ranks = x[:, 1:].argsort(axis=0).argsort(axis=0)
    areas = n * np.prod(
        np.meshgrid(*np.vstack([np.sort(x[:, 1:], 0), np.ones(d - 1)]).T, indexing="ij"), 0
    )
    counts, largest = np.zeros((n + 1,) * (d - 1)), 0
    lower, upper = (slice(None, -1),) * (d - 1), (slice(1, None),) * (d - 1)
    for first, corner in zip(x[:, 0], ranks, strict=True):
        # Only boxes with this point on a face can be the worst at its first coordinate.
        above = tuple(slice(rank, None) for rank in corner)
        volumes, inside = first * areas[above], counts[above]
        largest = max(largest, (volumes - inside).max())
        inside[upper] += 1
        largest = max(largest, (inside[upper] - volumes[lower]).max())
    return max(largest, (areas - counts).max()) / n


@cases("star_discrepancy", [(1_000_000, 1), (50, 2), (1024, 2), (16_384, 2), (101, 3), (1024, 3)])
def star(n, d):
    x = in_cube(n, d)
    return Case(
        partial(rf.star_discrepancy, x),
        {"NumPy": partial(numpy_star, x)},
        native=("star_discrepancy", x),
        agree=1e-8,
    )


@cases("star_discrepancy_bounds", [(256, 5), (100_000, 3), (1024, 100)])
def star_bounds(n, d):
    x = in_cube(n, d)
    return Case(
        partial(rf.star_discrepancy_bounds, x),
        native=("star_discrepancy_bounds", x),
        describe=lambda bounds: "{:.3g} to {:.3g}".format(*bounds),
    )


@table
def star_discrepancies():
    print_header("Points", "n", "d", "Bounds at effort 1", "Time", "Time for the exact value")
    for n, d in [(1024, 2), (16384, 2), (1024, 3), (256, 5), (64, 8), (1024, 8)]:
        for name, x in [("random", in_cube(n, d)), ("Sobol", qmc.Sobol(d, seed=0).random(n))]:
            seconds, bounds = timed(partial(rf.star_discrepancy_bounds, x), 0.05)
            try:
                whole = duration(timed(partial(rf.star_discrepancy, x), 0.05)[0])
            except ValueError:
                whole = "refused"
            print_row(name, n, d, "{:.3g} to {:.3g}".format(*bounds), duration(seconds), whole)
