"""The built-in targets, beside the same formulas in NumPy on a thread for each core."""

from functools import partial

import numpy as np
from scipy import linalg, special

import radonflow as rf
from benchmarks.blocked import over_blocks
from benchmarks.harness import Case, cases, draws, on_one_blas_thread

SIZES = [(50, 2), (1001, 10), (10**6, 10), (1001, 5000)]


def squares(x):
    return np.einsum("ij,ij->i", x, x)


def covariance(d):
    factors = draws(d, 5, 2)
    return factors @ factors.T + np.eye(d)


def evaluating(target, formula, x, native, width=None, goal=2):
    """`formula` gives the log density, up to a constant, and the score of a block of rows."""
    levels, scores = np.empty(len(x)), np.empty_like(x)

    def fill(rows):
        levels[rows], scores[rows] = formula(x[rows])

    def peer():
        nonlocal levels, scores
        levels, scores = np.empty(len(x)), np.empty_like(x)
        if len(x) <= block:
            return formula(x)[1]
        over_blocks(len(x), fill, block)
        return scores

    block = max(128 if width else 1, 2**15 // (width or x.shape[1]))
    peers = {"NumPy": on_one_blas_thread(peer)}
    return Case(lambda threads=None: target(x, threads=threads)[1], peers, native, 1e-9, goal)


@cases("targets.gaussian", SIZES)
def gaussian(n, d):
    x, mean, precisions = draws(n, d), draws(1, d, 1)[0], np.linspace(1, 2, d)

    def formula(x):
        offsets = mean - x
        scores = offsets * precisions
        return -0.5 * np.einsum("ij,ij->i", offsets, scores), scores

    native = "gaussian", x, mean, 1 / precisions[None]
    return evaluating(rf.targets.gaussian(mean, 1 / precisions), formula, x, native)


@cases("targets.gaussian, dense", [(50, 2), (1001, 10), (10**5, 33), (1001, 1000)])
def dense_gaussian(n, d):
    x, mean, cov = draws(n, d), draws(1, d, 1)[0], covariance(d)
    precision = np.linalg.inv(cov)

    def formula(x):
        offsets = mean - x
        scores = offsets @ precision
        return -0.5 * np.einsum("ij,ij->i", offsets, scores), scores

    native = "gaussian", x, mean, cov
    return evaluating(rf.targets.gaussian(mean, cov), formula, x, native, d, 2 if d < 32 else 1)


@cases("targets.gaussian, made from a covariance", [(10,), (300,), (2000,)])
def making_gaussian(d):
    mean, cov = np.zeros(d), covariance(d)
    peer = {"SciPy": lambda: linalg.lapack.dpotri(linalg.cholesky(cov))}
    ours, native = partial(rf.targets.gaussian, mean, cov), ("make_gaussian", mean, cov)
    return Case(ours, peer, native, goal=1, takes_threads=False)


@cases("targets.gaussian_mixture", [(50, 2, 3), (1001, 10, 4), (10**5, 7, 30), (1001, 500, 5)])
def gaussian_mixture(n, d, components):
    x, means = draws(n, d), draws(components, d, 1)
    halves = squares(means) / 2

    def formula(x):
        shares = x @ means.T - halves
        top = shares.max(axis=1, keepdims=True)
        total = np.exp(shares - top, out=shares).sum(axis=1, keepdims=True)
        return (top + np.log(total))[:, 0] - squares(x) / 2, shares @ means / total - x

    return evaluating(rf.targets.gaussian_mixture(means, 1.0), formula, x, ("mixture", x, means))


@cases("targets.banana", SIZES)
def banana(n, d):
    def formula(x):
        radii = squares(x[:, :-1])
        residuals = x[:, -1] - (radii - (d - 1)) / np.sqrt(d)
        scores = x * (2 / np.sqrt(d) * residuals - 1)[:, None]
        scores[:, -1] = -residuals
        return -0.5 * (radii + residuals**2), scores

    x = draws(n, d)
    return evaluating(rf.targets.banana(d), formula, x, ("banana", x))


@cases("targets.funnel", SIZES[:3])
def funnel(n, d):
    def formula(x):
        first, precisions = x[:, 0], np.exp(-x[:, 0])
        spreads, scores = precisions * squares(x[:, 1:]), x * -precisions[:, None]
        scores[:, 0] = 0.5 * (spreads - (d - 1)) - first / 9
        return -0.5 * (first * (first / 9 + d - 1) + spreads), scores

    x = draws(n, d)
    return evaluating(rf.targets.funnel(d), formula, x, ("funnel", x))


@cases("targets.student_t", SIZES[:3])
def student_t(n, d):
    def formula(x):
        spreads = 5 + squares(x)
        return -(5 + d) / 2 * np.log(spreads), x * (-(5 + d) / spreads)[:, None]

    x = draws(n, d)
    return evaluating(rf.targets.student_t(d, 5), formula, x, ("student_t", x))


@cases("targets.uniform_cube", SIZES[:3])
def uniform_cube(n, d):
    def formula(x):
        return np.where(((x >= 0) & (x <= 1)).all(axis=1), 0, -np.inf), np.zeros_like(x)

    x = special.ndtr(draws(n, d))
    return evaluating(rf.targets.uniform_cube(d), formula, x, ("uniform_cube", x))


@cases(
    "targets.logistic_regression",
    [(50, 3, 100), (1001, 10, 1000), (64, 25, 10**5), (257, 1000, 3000)],
)
def logistic_regression(n, d, observations):
    x, features = draws(n, d) / np.sqrt(d), draws(observations, d - 1, 1)
    labels = draws(observations, 1, 2)[:, 0] > 0
    design = np.where(labels, 1, -1)[:, None] * np.column_stack([np.ones(observations), features])

    def formula(x):
        levels, scores = -0.08 * squares(x), -0.16 * x
        for first in range(0, observations, 512):
            part = design[first : first + 512]
            odds = x @ part.T
            np.exp(np.negative(odds, out=odds), out=odds)
            total = 1 + odds
            odds /= total
            levels -= np.log(total, out=total).sum(axis=1)
            scores += odds @ part
        return levels, scores

    target, native = (
        rf.targets.logistic_regression(features, labels),
        ("logistic", x, features, labels),
    )
    return evaluating(target, formula, x, native, 512, 2 if d < 256 else 1)


@cases("Distribution.draw", SIZES)
def draw(n, d):
    def peer():
        points = np.empty((n, d))

        def fill(rows):
            np.random.Generator(np.random.SFC64(rows.start)).standard_normal(out=points[rows])

        over_blocks(n, fill, 1 + 2**16 // d)
        return points

    ours = partial(rf.targets.gaussian(np.zeros(d)).draw, n)
    return Case(ours, {"NumPy": peer}, ("draw", n, d), takes_threads=False)
