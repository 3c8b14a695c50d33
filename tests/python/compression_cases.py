"""Draws, and slow obvious formulas, that the tests of thin and quantize share."""

import numpy as np
from scipy.spatial.distance import cdist

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])[:, None]


def normal(rows, dim, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, dim))


def skewed(rows):
    z = normal(rows, 4)
    return np.column_stack([np.exp(z[:, 0]), z[:, 0] + z[:, 1] ** 2, z[:, 2] / abs(z[:, 3]) ** 0.2])


def multimodal(rows):
    rng = np.random.default_rng(1)
    return 6 * rng.normal(size=(3, 4))[rng.choice(3, rows, p=[0.6, 0.3, 0.1])] + normal(rows, 4)


def awkward(rows):
    """Each row thrice, with a constant, an indicator, a count and a tiny positive column."""
    rng = np.random.default_rng(2)
    z = rng.normal(size=rows // 3)
    columns = [
        z,
        np.full_like(z, 0.1),
        z > 1,
        rng.poisson(np.exp(z)),
        1e-9 * rng.gamma(2, size=len(z)),
    ]
    return np.repeat(np.column_stack(columns), 3, axis=0)


def gains(points, draws, weights=None):
    """Independent draws' squared errors over those of `points`: means, variances and CDFs."""
    mean = np.average(draws, axis=0, weights=weights)
    sd = np.sqrt(np.average((draws - mean) ** 2, axis=0, weights=weights))
    kurtosis = np.average(((draws - mean) / sd) ** 4, axis=0, weights=weights)
    quantiles = np.quantile(draws, LEVELS[:, 0], axis=0, weights=weights, method="inverted_cdf")
    z = (points - mean) / sd
    below = (points <= quantiles[:, None]).mean(axis=1)
    errors = [
        z.mean(axis=0) ** 2,
        ((z**2).mean(axis=0) - 1) ** 2 / (kurtosis - 1),
        (below - LEVELS) ** 2 / (LEVELS * (1 - LEVELS)),
    ]
    return np.array([1 / (len(points) * error.mean() + 1e-30) for error in errors])


def gaussian_gram(x, y, bandwidth):
    return np.exp(-cdist(x, y, "sqeuclidean") / (2 * bandwidth**2))


def imq_stein_gram(x, scores, bandwidth):
    z = x[:, None] - x
    r2, b2 = (z**2).sum(axis=2), bandwidth**2
    q = 1 + r2 / b2
    divergence = (z * (scores[:, None] - scores)).sum(axis=2) + x.shape[1]
    return scores @ scores.T / q**0.5 + divergence / (b2 * q**1.5) - 3 * r2 / (b2**2 * q**2.5)
