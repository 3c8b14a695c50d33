"""Careful NumPy versions of sums over pairs, to be run `on_one_blas_thread`.

Distances come from one matrix product for each tile, symmetry halves the work where it can, and
each thread takes whole blocks of rows, since NumPy's own exp runs on one core.
"""

import numpy as np

from benchmarks.harness import POOL

BLOCK = 256


def over_blocks(n, work):
    return [work(0)] if n <= BLOCK else list(POOL.map(work, range(0, n, BLOCK)))


def for_products(x):
    """Two matrices whose product is the squared distances."""
    squares, ones = np.einsum("ij,ij->i", x, x)[:, None], np.ones((len(x), 1))
    return np.hstack([x, squares, ones]), np.hstack([-2 * x, ones, squares])


def symmetric_total(n, tile_sum):
    def row(i):
        rows = slice(i, i + BLOCK)
        return sum((1 + (j > i)) * tile_sum(rows, slice(j, j + BLOCK)) for j in range(i, n, BLOCK))

    return sum(over_blocks(n, row))


def signed(x, y, u=None, v=None):
    """Both sets as one, with the weights of y negated."""
    u = np.full(len(x), 1 / len(x)) if u is None else u
    v = np.full(len(y), 1 / len(y)) if v is None else v
    return np.vstack([x, y]), np.concatenate([u, -v])


def mmd(x, y, b, u=None, v=None):
    z, w = signed(x, y, u, v)
    left, right = for_products(z)
    right *= -0.5 / b**2

    def tile_sum(rows, cols):
        tile = left[rows] @ right[cols].T
        return w[rows] @ np.exp(tile, out=tile) @ w[cols]

    return np.sqrt(symmetric_total(len(w), tile_sum))
