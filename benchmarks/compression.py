"""The time of `thin`, `quantize` and `study`, beside goodpoints, k-means and others."""

from functools import partial

import numpy as np
from goodpoints.compress import compresspp_kt
from scipy.signal import lfilter
from sklearn.cluster import KMeans
from stein_thinning.thinning import thin as stein_thinning

import radonflow as rf
from benchmarks import blocked
from benchmarks import compression_peers as peers
from benchmarks.harness import (
    Case,
    cases,
    draws,
    on_one_blas_thread,
    weights_for,
)


def chain_of(rows, dim):
    """AR(1) draws from N(0, I) with correlation 0.9."""
    noise = np.random.default_rng(0).normal(size=(rows + 200, dim))
    return lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], noise, axis=0)[200:]


def mmd_to(x, kernel):
    """The MMD to x as a function of the points, with the pairs of x summed once."""

    def gram_mean(a, b):
        squares = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
        return np.exp(-squares / (2 * kernel.bandwidth**2)).mean()

    def varying(points):
        across = np.mean([gram_mean(points, part) for part in np.split(x, 32)])
        return gram_mean(points, points) - 2 * across

    constant = rf.mmd(x[:1], x, kernel=kernel) ** 2 - varying(x[:1])
    return lambda points: np.sqrt(max(varying(points) + constant, 0))


def points_of(found, x=None):
    """From a result of ours, or a peer's points or rows."""
    if isinstance(found, rf.Result):
        return found.points
    return x[found] if found.ndim == 1 else found


def moment_errors(x, weights=None):
    """Describes points by their worst column's errors. That of a mean is in standard deviations."""
    mean = np.average(x, 0, weights)
    variance = np.average((x - mean) ** 2, 0, weights)

    def describe(found):
        few = points_of(found, x)
        means, variances = (few.mean(0) - mean) / np.sqrt(variance), few.var(0) / variance - 1
        return f"means {abs(means).max():.2g}, variances {abs(variances).max():.1%}"

    return describe


def goodpoints(x, g):
    return partial(compresspp_kt, x, b"gaussian", np.array([2.0 * x.shape[1]]), g=g, seed=0)


# goodpoints gives √N of N rows, for N a power of 4. At g = 4 its MMD is near that of `thin`.
@cases("thin", [(256, 2, 16), (4096, 1, 64), (4096, 10, 64), (16_384, 50, 128), (1024, 5000, 32)])
def thin(rows, d, n):
    x = chain_of(rows, d)
    return Case(
        partial(rf.thin, x, n),
        {"goodpoints": goodpoints(x, 4)},
        native=("thin auto", x, n, None, None, None),
        describe=moment_errors(x),
    )


@cases("thin", [(30_001, 7, 333, True), (1_000_000, 2, 1000), (100_000, 1000, 100)])
def thin_any_size(rows, d, n, weighted=False):
    x, weights = draws(rows, d), weights_for(rows, True) if weighted else None
    return Case(
        partial(rf.thin, x, n, weights=weights),
        native=("thin auto", x, n, weights, None, None),
        describe=moment_errors(x, weights),
    )


@cases("thin, herding", [(300, 2, 20), (10_001, 10, 256), (3000, 500, 1000)])
def thin_by_herding(rows, d, n):
    x, b = chain_of(rows, d), d**0.5
    return Case(
        lambda **threads: rf.thin(x, n, "herding", kernel=rf.GaussianKernel(b), **threads).indices,
        {"NumPy": on_one_blas_thread(partial(peers.herding, x, n, b))},
        native=("thin herding", x, n, None, None, b),
        agree=1e-9,
    )


@cases(
    "thin, stein",
    [
        (200, 1, 20),
        (5000, 3, 256),
        (100_000, 10, 256),
        (20_000, 50, 256),
        (1_000_000, 21, 50),
        (1001, 2000, 100),
    ],
)
def thin_by_stein(rows, d, n):
    x = chain_of(rows, d)
    scores = -x
    others = {"NumPy": partial(peers.stein_thinning, x, scores, n)}
    if x.size < 20_000:  # beyond this it is over ten times slower than NumPy
        others["stein-thinning"] = partial(stein_thinning, x, scores, n)
    return Case(
        lambda **threads: rf.thin(x, n, "stein", scores=scores, **threads).indices,
        others,
        native=("thin stein", x, n, None, scores, None),
        agree=1e-9,
        goal=4,
    )


@cases(
    "thin, kernel-thinning",
    [
        (256, 2, 0),
        (4096, 300, 2),
        (65_536, 2, 0),
        (65_536, 10, 0),
        (65_536, 10, 2),
        (65_536, 10, 4),
    ],
)
def kernel_thinning(rows, d, g):
    x, kernel, n = chain_of(rows, d), rf.GaussianKernel(d**0.5), int(rows**0.5)
    mmd = mmd_to(x, kernel)
    return Case(
        partial(rf.thin, x, n, "kernel-thinning", kernel=kernel, oversampling=g),
        {"goodpoints": goodpoints(x, g)},
        native=("thin kernel-thinning", x, n, None, None, kernel.bandwidth, g),
        describe=lambda found: f"MMD {mmd(points_of(found, x)):.2g}",
    )


@cases(
    "quantize",
    [
        (500, 2, 50),
        (10_001, 1, 99),
        (20_000, 5, 256, True),
        (100_000, 10, 256),
        (20_000, 100, 256),
        (2000, 2000, 50),
    ],
)
def quantize(rows, d, n, weighted=False):
    x, weights = draws(rows, d), weights_for(rows, True) if weighted else None
    means = KMeans(n, n_init=1, random_state=0)
    return Case(
        partial(rf.quantize, x, n, weights=weights),
        {"k-means": lambda: means.fit(x, sample_weight=weights).cluster_centers_},
        native=("quantize auto", x, n, weights),
        describe=moment_errors(x, weights),
    )


def placing(method, source, n, peer, measure, variance=None, **options):
    """`source` is draws, or else N(0, variance · I). Any kernel has bandwidth 1."""
    inputs = source if variance is None else np.full((1, source.dim), variance)
    given = (options.get(name) for name in ("init", "steps", "step_size"))
    name = f"quantize {method}" + ("" if variance is None else " normal")
    return Case(
        partial(rf.quantize, source, n, method, standardize=False, **options),
        {"NumPy": on_one_blas_thread(peer)},
        native=(name, inputs, n, None, *given),
        describe=lambda found: f"{measure(points_of(found), source):.2g}",
    )


GAUSSIAN, IMQ = rf.GaussianKernel(1.0), rf.IMQKernel(1.0)
MMD, KSD = partial(rf.mmd, kernel=GAUSSIAN), partial(rf.ksd, kernel=IMQ)


def normal(d, variance):
    return rf.targets.gaussian(np.zeros(d), variance)


@cases("quantize, mmd", [(64, 4, 300), (1024, 2, 300), (1024, 16, 300), (101, 1000, 30)])
def mmd_descent(n, d, steps):
    start = draws(n, d) / d**0.5
    peer = partial(peers.descent, peers.gaussian_field, peers.normal_pull(1 / d), start, steps)
    options = {"kernel": GAUSSIAN, "init": start, "steps": steps}
    return placing("mmd", normal(d, 1 / d), n, peer, MMD, 1 / d, **options)


@cases("quantize, ksd", [(50, 2, 100), (1001, 10, 50)])
def ksd_descent(n, d, steps):
    start = draws(n, d)
    peer = partial(peers.descent, peers.stein_field, peers.no_pull, start, steps)
    return placing("ksd", normal(d, 1.0), n, peer, KSD, 1, kernel=IMQ, init=start, steps=steps)


@cases("quantize, energy", [(500, 2, 50, 50), (10_000, 10, 256, 50), (2001, 300, 99, 30)])
def energy_descent(rows, d, n, steps):
    x, start = draws(rows, d), draws(n, d, 1)
    pull = peers.draws_pull(peers.distance_field, x)
    peer = partial(peers.descent, peers.distance_field, pull, start, steps)
    return placing("energy", x, n, peer, rf.energy_distance, init=start, steps=steps)


@cases("quantize, mmd-flow", [(500, 2, 50, 100), (10_000, 10, 513, 50)])
def mmd_flow(rows, d, n, steps):
    x, start = draws(rows, d) / d**0.5, draws(n, d, 1) / d**0.5
    peer = partial(peers.mmd_flow, peers.draws_pull(peers.gaussian_field, x), start, steps, 1.0)
    options = {"kernel": GAUSSIAN, "init": start, "steps": steps, "step_size": 1.0}
    return placing("mmd-flow", x, n, peer, MMD, **options)


@cases(
    "quantize, sliced-wasserstein",
    [(500, 2, 50, 300), (10_240, 10, 256, 100), (3003, 200, 1001, 50)],
)
def sliced_flow(rows, d, n, steps):
    x, start = draws(rows, d), draws(n, d, 1)
    peer = partial(peers.sliced_flow, x, start, steps)
    return placing("sliced-wasserstein", x, n, peer, rf.sliced_wasserstein, init=start, steps=steps)


@cases("quantize, herding", [(50, 2), (301, 10)])
def herding_points(n, d):
    pull = peers.normal_pull(1 / d)

    def own_cost(x, t):
        return [-(t + 1) * part for part in pull(x)]

    parts = peers.gaussian_field, peers.gaussian_row, own_cost, draws(4096, d) / d**0.5
    peer = partial(peers.greedy_points, *parts, n)
    return placing("herding", normal(d, 1 / d), n, peer, MMD, 1 / d, kernel=GAUSSIAN)


@cases("quantize, stein-points", [(50, 2), (301, 10)])
def stein_points(n, d):
    parts = peers.stein_field, peers.stein_row, lambda x, t: (np.vecdot(x, x) / 2, x)
    peer = partial(peers.greedy_points, *parts, draws(4096, d), n)
    return placing("stein-points", normal(d, 1.0), n, peer, KSD, 1, kernel=IMQ)


@cases("study", [(2, 256), (10, 2048)])
def study(d, largest):
    """A method that costs next to nothing, so that what is timed is the loop and the measure."""
    x, fixed, sizes = draws(1000, d), draws(largest, d, 1), [largest >> k for k in range(6)]

    def numpy():
        rng = np.random.default_rng(0)
        errors = [
            np.mean(
                [[blocked.mmd(z, x, 1) for z in (fixed[:n], rng.choice(x, n))] for _ in range(3)], 0
            )
            for n in sizes
        ]
        return np.polyfit(np.log(sizes), np.log(errors), 1)[0, 0]

    return Case(
        lambda **threads: (
            rf.study(lambda n, _: fixed[:n], x, MMD, sizes, **threads).optimised.slope
        ),
        {"NumPy": on_one_blas_thread(numpy)},
        native=("study", x, fixed),
        agree=1e-6,
    )
