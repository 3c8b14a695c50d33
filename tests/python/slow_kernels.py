"""Slow, obvious formulas of the kernels and their sums, to hold the fast ones against."""

import numpy as np
from scipy.special import gamma, kv

import radonflow as rf

SMOOTH = [
    rf.GaussianKernel(1.3),
    rf.IMQKernel(0.8),
    rf.IMQKernel(1.1, beta=1.7),
    rf.MaternKernel(1.2, nu=1.5),
    rf.MaternKernel(0.9, nu=2.5),
    rf.MaternKernel(1.4, nu=3.2),
]
KERNELS = [*SMOOTH, rf.LaplaceKernel(0.7), rf.MaternKernel(1.1, nu=0.8)]


def radial(kernel, r):
    """k, k′ and k″ at distances r > 0. No kernel stands for −r."""
    if kernel is None:
        return -r, -np.ones_like(r), np.zeros_like(r)
    b = kernel.bandwidth
    if isinstance(kernel, rf.GaussianKernel):
        k = np.exp(-(r**2) / (2 * b**2))
        return k, -r / b**2 * k, (r**2 / b**4 - 1 / b**2) * k
    if isinstance(kernel, rf.LaplaceKernel):
        k = np.exp(-r / b)
        return k, -k / b, k / b**2
    if isinstance(kernel, rf.IMQKernel):
        q, beta = 1 + r**2 / b**2, kernel.beta
        slope = -2 * beta / b**2 * q ** (-beta - 1)
        return q**-beta, r * slope, slope * (1 - 2 * (beta + 1) * r**2 / (b**2 * q))
    nu, rate = kernel.nu, np.sqrt(2 * kernel.nu) / b
    a = rate * r
    scale = 2 ** (1 - nu) / gamma(nu) * a**nu
    second = rate**2 * scale * (kv(nu - 2, a) - kv(nu - 1, a) / a)
    return scale * kv(nu, a), -rate * scale * kv(nu - 1, a), second


def pairs(kernel, x, y):
    """k(x_i, y_j) as (n, m), and its gradient in x_i as (n, m, d)."""
    z = x[:, None] - y
    r = np.maximum(np.linalg.norm(z, axis=2), 1e-30)
    k, first, _ = radial(kernel, r)
    return k, (first / r)[..., None] * z


def stein_matrix(kernel, x, scores):
    z = x[:, None] - x
    r = np.maximum(np.linalg.norm(z, axis=2), 1e-30)
    k, first, second = radial(kernel, r)
    along = np.sum(z * (scores[:, None] - scores), axis=2)
    return k * (scores @ scores.T) - first / r * (along + x.shape[1] - 1) - second


def normalised(weights, points):
    return np.full(len(points), 1 / len(points)) if weights is None else weights / weights.sum()


def mean_of_distinct(matrix, weights):
    shares = np.outer(weights, weights) * (1 - np.eye(len(weights)))
    return np.sum(shares * matrix) / shares.sum()


def mmd_squared(kernel, x, y, a=None, b=None):
    a, b = normalised(a, x), normalised(b, y)
    xx, xy, yy = (pairs(kernel, *sets)[0] for sets in ((x, x), (x, y), (y, y)))
    return a @ xx @ a - 2 * a @ xy @ b + b @ yy @ b


def slope_along(function, x, direction, step=1e-5):
    return (function(x + step * direction) - function(x - step * direction)) / (2 * step)
