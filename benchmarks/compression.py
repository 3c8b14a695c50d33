"""The time of `thin` and `quantize`, beside goodpoints, stein-thinning and k-means."""

from functools import partial

import numpy as np
from goodpoints.compress import compresspp_kt
from scipy.signal import lfilter
from sklearn.cluster import KMeans
from stein_thinning.thinning import thin as stein_thinning

import radonflow as rf
from benchmarks.harness import (
    Case,
    cases,
    draws,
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
@cases("thin", [(256, 2, 16), (4096, 10, 64), (16_384, 50, 128), (1024, 5000, 32)])
def thin(rows, d, n):
    x = chain_of(rows, d)
    return Case(
        partial(rf.thin, x, n),
        {"goodpoints": goodpoints(x, 4)},
        native=("thin", x, n),
        describe=moment_errors(x),
    )


def numpy_stein_thinning(draws, scores, n):
    """One matrix product, on the threads of BLAS, and a few passes in place for each row."""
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


@cases("thin, stein", [(200, 1, 20), (100_000, 10, 256), (1001, 2000, 100)])
def thin_by_stein(rows, d, n):
    x = chain_of(rows, d)
    scores = -x
    others = {"NumPy": partial(numpy_stein_thinning, x, scores, n)}
    if x.size < 20_000:  # beyond this it is over ten times slower than NumPy
        others["stein-thinning"] = partial(stein_thinning, x, scores, n)
    return Case(
        lambda **threads: rf.thin(x, n, "stein", scores=scores, **threads).indices,
        others,
        agree=1e-9,
    )


@cases("thin, kernel-thinning", [(256, 2, 0), (65_536, 10, 2)])
def kernel_thinning(rows, d, g):
    x, kernel, n = chain_of(rows, d), rf.GaussianKernel(d**0.5), int(rows**0.5)
    mmd = mmd_to(x, kernel)
    return Case(
        partial(rf.thin, x, n, "kernel-thinning", kernel=kernel, oversampling=g),
        {"goodpoints": goodpoints(x, g)},
        describe=lambda found: f"MMD {mmd(points_of(found, x)):.2g}",
    )


@cases(
    "quantize",
    [
        (500, 2, 50),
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
        native=("quantize", x, n, weights),
        describe=moment_errors(x, weights),
    )
