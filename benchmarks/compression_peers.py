"""Careful NumPy versions of the methods of `thin` and `quantize`, to be run `on_one_blas_thread`.

A field is a function of points x that gives Σ_j k(x_i, y_j) and its gradient in x_i.
"""

import numpy as np
from scipy.optimize import minimize

from benchmarks.blocked import BLOCK, Distances, with_ones
from benchmarks.harness import POOL


def tiled(x, y, tile_field):
    """Adds tile_field(rows of x, rows of y) over tiles that fit the cache."""
    width = BLOCK * BLOCK // min(len(x), BLOCK)
    tiles = [(i, j) for i in range(0, len(x), BLOCK) for j in range(0, len(y), width)]
    parts = (POOL.map if len(tiles) > 1 else map)(
        lambda at: tile_field(slice(at[0], at[0] + BLOCK), slice(at[1], at[1] + width)), tiles
    )
    total = np.zeros((len(x), x.shape[1] + 1))
    for (i, _), part in zip(tiles, parts, strict=True):
        total[i : i + BLOCK] += part
    return total[:, -1], total[:, :-1]


def left_factor(x):
    return np.column_stack([x, np.vecdot(x, x), np.ones(len(x))])


def gaussian_field(y):
    """For k = exp(−r²/2)."""
    right, extended = Distances(y, -0.5).right, with_ones(y)

    def field(x):
        left = left_factor(x)

        def tile_field(rows, cols):
            tile = left[rows] @ right[cols].T
            return np.exp(tile, out=tile) @ extended[cols]

        values, sums = tiled(x, y, tile_field)
        return values, sums - values[:, None] * x

    return field


def distance_field(y):
    """For k = −r. All that it needs are sums of 1/r times functions of y."""
    right = Distances(y).right
    right[:, -1] += 1e-10

    def field(x):
        left = left_factor(x)

        def tile_field(rows, cols):
            tile = left[rows] @ right[cols].T
            sums = np.reciprocal(np.sqrt(tile, out=tile), out=tile) @ right[cols]
            gradients = -sums[:, :-2] / 2 - sums[:, -2:-1] * x[rows]
            return np.column_stack([gradients, -np.vecdot(sums, left[rows])])

        return tiled(x, y, tile_field)

    return field


def stein_field(y):
    """For the Stein kernel of N(0, I) and q^½, where q = 1/(1 + r²)."""
    right, extended = Distances(y).right, with_ones(y)
    right[:, -1] += 1
    d = y.shape[1]

    def field(x):
        left = left_factor(x)

        def tile_field(rows, cols):
            q = np.reciprocal(tile := left[rows] @ right[cols].T, out=tile)
            root, dots, terms = np.sqrt(q), x[rows] @ y[cols].T, 3 * q
            dots -= 1
            terms += d - 2
            terms *= q
            dots += terms
            values = np.vecdot(root, dots)
            np.multiply(q, 12, out=terms)
            terms += 2 * (d - 2)
            terms *= q
            dots += terms
            dots *= q
            dots *= root
            sums = dots @ extended[cols]
            return np.column_stack([root @ y[cols] + sums[:, :-1] - sums[:, -1:] * x[rows], values])

        return tiled(x, y, tile_field)

    return field


def normal_pull(variance):
    """∫ exp(−|x − y|²/2) over y from N(0, variance · I)."""

    def pull(x):
        values = (1 + variance) ** (-x.shape[1] / 2) * np.exp(np.vecdot(x, x) / (-2 - 2 * variance))
        return values, x * (values / (-1 - variance))[:, None]

    return pull


def draws_pull(field_of, draws):
    field = field_of(draws)
    return lambda x: tuple(part / len(draws) for part in field(x))


def no_pull(x):
    return 0, 0


def lbfgs(objective, start, steps):
    def flat_objective(flat):
        value, gradient = objective(flat.reshape(start.shape))
        return value, gradient.ravel()

    options = {"maxiter": steps, "ftol": 0, "gtol": 0}
    found = minimize(flat_objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(start.shape)


def descent(field_of, pull, start, steps):
    n = len(start)

    def objective(x):
        (push, pushes), (pulled, pulls) = field_of(x)(x), pull(x)
        return np.mean(push / n - 2 * pulled), 2 / n * (pushes / n - pulls)

    return lbfgs(objective, start, steps)


def mmd_flow(pull, x, steps, step_size):
    for _ in range(steps):
        x = x + step_size * (pull(x)[1] - gaussian_field(x)(x)[1] / len(x))
    return x


def sliced_flow(draws, x, steps, count=32):
    """The number of draws is a multiple of that of the points."""
    rng, (n, d) = np.random.default_rng(0), x.shape

    def moves(directions):
        goals, places = directions @ draws.T, directions @ x.T
        goals.sort()
        ranked = np.empty_like(places)
        np.put_along_axis(ranked, places.argsort(), goals.reshape(len(goals), n, -1).mean(-1), 1)
        return (ranked - places).T @ directions

    for step in range(steps):
        directions = rng.normal(size=(count, d))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        parts = (
            POOL.map(moves, np.split(directions, 2)) if len(draws) > 2000 else [moves(directions)]
        )
        x = x + min(1, 2 - 2 * step / steps) * d / (count + d - 1) * sum(parts)
    return x


def greedy_points(field_of, row, own_cost, pool, n):
    """own_cost(x, t) is the part of the cost that ignores the t points placed. As in `quantize`,
    15 steps of L-BFGS go on from the best draw in each quarter of the pool."""
    points, sums = np.zeros((0, pool.shape[1])), np.zeros(len(pool))
    for t in range(n):
        field = field_of(points) if t else no_pull

        def costs(x, t=t, field=field):
            (values, gradients), (own, own_gradients) = field(x), own_cost(x, t)
            return values + own, gradients + own_gradients

        def total(x, costs=costs):
            values, gradients = costs(x)
            return values.sum(), gradients

        best = (sums + own_cost(pool, t)[0]).reshape(-1, 4).argmin(axis=0) * 4 + np.arange(4)
        found = lbfgs(total, pool[best], 15)
        points = np.vstack([points, found[costs(found)[0].argmin()]])
        sums += row(pool, points[-1])
    return points


def gaussian_row(x, y):
    return np.exp(x @ y - (np.vecdot(x, x) + y @ y) / 2)


def stein_row(x, y):
    dots = x @ y
    q = 1 / (np.vecdot(x, x) - 2 * dots + (1 + y @ y))
    return np.sqrt(q) * (dots - 1 + q * (len(y) - 2 + 3 * q))


def herding(draws, n, bandwidth):
    exponents = Distances(draws / bandwidth, -0.5)
    left, right = exponents.left, exponents.right

    def block_row(i):
        sums = np.zeros(len(draws))
        for j in range(i, len(draws), BLOCK):
            tile = left[i : i + BLOCK] @ right[j : j + BLOCK].T
            np.exp(tile, out=tile)
            sums[j : j + BLOCK] += np.ones(len(tile)) @ tile
            if j > i:
                sums[i : i + BLOCK] += tile @ np.ones(tile.shape[1])
        return sums

    blocks = range(0, len(draws), BLOCK)
    means = sum((POOL.map if len(blocks) > 2 else map)(block_row, blocks)) / len(draws)
    costs, rows, columns = -means, [], right.T.copy()
    for _ in range(n):
        rows.append(i := costs.argmin())
        row = left[i] @ columns
        costs += np.exp(row, out=row)
        costs -= means
        costs[i] = np.inf
    return np.array(rows)


def stein_thinning(draws, scores, n):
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
