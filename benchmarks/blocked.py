"""Careful NumPy versions of sums over pairs, to be run `on_one_blas_thread`.

Distances come from one matrix product for each tile, symmetry halves the work of a total, and each
thread takes whole blocks of rows, since NumPy's own exp runs on one core.
"""

import numpy as np

from benchmarks.harness import POOL

BLOCK = 256


def over_blocks(n, work, block=BLOCK):
    """`work` of each slice of rows."""
    blocks = [slice(first, first + block) for first in range(0, n, block)]
    return [work(blocks[0])] if len(blocks) == 1 else list(POOL.map(work, blocks))


def blocks_from(first, n):
    return [slice(j, j + BLOCK) for j in range(first, n, BLOCK)]


def with_ones(values):
    return np.column_stack([values, np.ones(len(values))])


class Distances:
    """Tiles of `factor` times the squared distances between the rows of x."""

    def __init__(self, x, factor=1):
        squares, ones = np.einsum("ij,ij->i", x, x)[:, None], np.ones((len(x), 1))
        self.left = np.hstack([x, squares, ones])
        self.right = np.hstack([-2 * factor * x, factor * ones, factor * squares])

    def __call__(self, rows, cols):
        return self.left[rows] @ self.right[cols].T


def gaussian_tiles(x, b):
    exponents = Distances(x, -0.5 / b**2)
    return lambda rows, cols: np.exp(tile := exponents(rows, cols), out=tile)


def distance_tiles(x):
    squares = Distances(x)

    def distances(rows, cols):
        tile = squares(rows, cols)
        if rows.start == cols.start:
            np.fill_diagonal(tile, 0)
        return np.sqrt(tile, out=tile)

    return distances


def total(tiles, w):
    """Σ_ij w_i w_j f_ij for a symmetric f."""

    def row(rows):
        later = blocks_from(rows.start, len(w))
        return sum((1 + (c.start > rows.start)) * (w[rows] @ tiles(rows, c) @ w[c]) for c in later)

    return sum(over_blocks(len(w), row))


def product(tiles, values):
    """Σ_j f_ij values_j."""
    columns = blocks_from(0, len(values))
    parts = over_blocks(len(values), lambda r: sum(tiles(r, c) @ values[c] for c in columns))
    return np.concatenate(parts)


def equal_if_none(weights, x):
    return np.full(len(x), 1 / len(x)) if weights is None else weights


def signed(x, y, u, v):
    """Both sets as one, with the weights of y negated."""
    return np.vstack([x, y]), np.concatenate([equal_if_none(u, x), -equal_if_none(v, y)])


def median_distance(x):
    n = len(x)
    tiles, squares = Distances(x), np.empty(n * (n - 1) // 2)

    def fill(block):
        i, rows = block.start, tiles.left[block]
        start = i * (2 * n - i - 1) // 2
        within = tiles(block, block)[~np.tri(len(rows), dtype=bool)]
        squares[start : start + within.size] = within
        rest = squares[start + within.size :][: len(rows) * (n - i - len(rows))]
        np.matmul(rows, tiles.right[block.stop :].T, out=rest.reshape(len(rows), -1))

    over_blocks(n, fill)
    middle = len(squares) // 2
    squares.partition(middle)
    lower = squares[middle] if len(squares) % 2 else squares[:middle].max()
    return (np.sqrt(lower) + np.sqrt(squares[middle])) / 2


def mmd(x, y, b=None, u=None, v=None):
    z, w = signed(x, y, u, v)
    b = b or median_distance(z[:: -(-len(z) // 512)])
    return np.sqrt(total(gaussian_tiles(z, b), w))


def energy_distance(x, y, u=None, v=None):
    z, w = signed(x, y, u, v)
    return np.sqrt(-total(distance_tiles(z), w))


def stein_parts(x, s, b):
    """Tiles of 1/q and of (z·Δs + d)/b², where q = 1 + r²/b² and the kernel is q^−½."""
    squares = Distances(x / b)
    squares.right[:, -2] = 1
    squares.right[:, -1] += 1
    own, ones = np.einsum("ij,ij->i", x, s)[:, None] + x.shape[1] / 2, np.ones((len(x), 1))
    near, far = np.hstack([x, s, own, ones]) / b**2, np.hstack([-s, -x, ones, own])
    return lambda r, c: (np.reciprocal(tile := squares(r, c), out=tile), near[r] @ far[c].T)


def ksd_square(x, s, b, u=None):
    """k_π = q^−½ (s·s′ + (z·Δs + d − 3 + 3/q) / (b² q))."""
    parts = stein_parts(x, s, b)

    def tiles(rows, cols):
        inverse, tile = parts(rows, cols)
        tile += 3 / b**2 * (inverse - 1)
        tile *= inverse
        tile += s[rows] @ s[cols].T
        tile *= np.sqrt(inverse, out=inverse)
        return tile

    return total(tiles, equal_if_none(u, x))
