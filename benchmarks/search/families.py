"""Families of targets, each with exact draws and its exact log integral."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

import radonflow as rf


@dataclass
class Exact:
    target: rf.Target
    draw: Callable  # (rng, n) -> constrained points
    log_integral: float
    label: Callable | None = None  # constrained points -> the mode of each
    init: np.ndarray | None = None


def mixture(means, covs, weights=None, init=None):
    """Of Gaussians. A component's `covs` entry is a standard deviation, or a matrix."""
    means = np.array(means, float)
    count, dim = means.shape
    weights = np.full(count, 1 / count) if weights is None else np.array(weights) / sum(weights)
    covs = [c if np.ndim(c) == 2 else c**2 * np.eye(dim) for c in covs]
    laws = [stats.multivariate_normal(m, c) for m, c in zip(means, covs, strict=True)]
    target = rf.targets.gaussian_mixture(means, covs, weights)

    def terms(x):
        return np.log(weights) + np.column_stack([law.logpdf(x) for law in laws])

    def draw(rng, n):
        pairs = zip(laws, rng.multinomial(n, weights), strict=True)
        return np.vstack([law.rvs(size, rng).reshape(size, dim) for law, size in pairs if size])

    log_integral = target(means)[0][0] - special.logsumexp(terms(means)[0])
    return Exact(target, draw, log_integral, lambda x: terms(x).argmax(1), init)


def scattered(dim, count, spread, seed, conditioning=1.0):
    """Components at random places, with random weights, widths and axes."""
    rng = np.random.default_rng(seed)
    covs = []
    for _ in range(count):
        axes = stats.ortho_group.rvs(dim, random_state=rng)
        sds = rng.uniform(0.6, 1.2) * conditioning ** rng.uniform(-0.5, 0, dim)
        covs.append(axes * sds**2 @ axes.T)
    means = spread * rng.standard_normal((count, dim)) / np.sqrt(dim)
    return mixture(means, covs, rng.uniform(0.2, 1, count))


def labellings(count, each, seed=0, missing=0):
    """One Gaussian for each order of `count` components with `each` parameters, but for the
    first few that are `missing`."""
    rng = np.random.default_rng(seed)
    values = rng.permuted(np.tile(np.linspace(-3, 3, count), (each, 1)), axis=1).T
    sds = rng.uniform(0.05, 0.25, (count, each))
    orders = [list(order) for order in itertools.permutations(range(count))][missing:]
    return mixture(
        [values[order].ravel() for order in orders],
        [np.diag(sds[order].ravel() ** 2) for order in orders],
    )


def on_grid(fn, axes, bounds=None, label=None):
    """Any density in a few dimensions. `axes` hold the edges of cells that resolve it."""
    dim = len(axes)
    index = np.indices([len(a) - 1 for a in axes]).reshape(dim, -1)
    lower = np.column_stack([a[i] for a, i in zip(axes, index, strict=True)])
    width = np.column_stack([np.diff(a)[i] for a, i in zip(axes, index, strict=True)])
    pieces = np.array_split(lower + width / 2, 1 + len(lower) // 20_000)
    log_mass = np.concatenate([fn(piece)[0] for piece in pieces]) + np.log(width).sum(1)

    def draw(rng, n):
        cells = rng.choice(len(lower), n, p=special.softmax(log_mass))
        return lower[cells] + width[cells] * rng.random((n, dim))

    return Exact(rf.Target(fn, dim, bounds=bounds), draw, special.logsumexp(log_mass), label)


def chain(site, dim, coupling=0.0, reach=2.5):
    """Σ site(x_i) + coupling · Σ x_i x_{i+1}, which a transfer matrix integrates."""
    grid, step = np.linspace(-reach, reach, 1001, retstep=True)

    def fn(x):
        log_density, score = site(x)
        score[:, 1:] += coupling * x[:, :-1]
        score[:, :-1] += coupling * x[:, 1:]
        return log_density.sum(1) + coupling * (x[:, 1:] * x[:, :-1]).sum(1), score

    own, pair = site(grid)[0] + np.log(step), coupling * np.outer(grid, grid)
    cells, log_integral = _markov_chain(own, pair, dim)

    def draw(rng, n):
        return grid[cells(rng, n)] + step * rng.uniform(-0.5, 0.5, (n, dim))

    return Exact(rf.Target(fn, dim), draw, log_integral)


def _markov_chain(own, pair, length):
    """Exact paths, and the log of their total weight, from log weights of states and of pairs."""
    forward, transfer = [own], np.exp(pair - pair.max(0))
    for _ in range(length - 1):
        top = forward[-1].max()
        forward.append(own + top + pair.max(0) + np.log(np.exp(forward[-1] - top) @ transfer))

    def paths(rng, n):
        path = [rng.choice(len(own), n, p=special.softmax(forward[-1]))]
        for message in forward[-2::-1]:
            below = special.softmax(message[:, None] + pair, 0).cumsum(0).T + np.c_[: len(own)]
            found = np.searchsorted(below.ravel(), path[-1] + rng.random(n))
            path.append(found % len(own))
        return np.column_stack(path[::-1])

    return paths, special.logsumexp(forward[-1])


def wells(barrier, tilt):
    def site(x):
        return -barrier * (x * x - 1) ** 2 + tilt * x, -4 * barrier * x * (x * x - 1) + tilt

    return site


def ripples(depth, sd):
    """Rastrigin's function: a Gaussian with a well at each integer."""

    def site(x):
        phase = 2 * np.pi * x
        log_density = depth * np.cos(phase) - x * x / (2 * sd**2)
        return log_density, -2 * np.pi * depth * np.sin(phase) - x / sd**2

    return site


def ising(side, coupling, field=0.0, stiffness=16.0):
    """A square lattice of spins s, made continuous: x given s is N(s, A⁻¹), with A = stiffness · I
    plus the couplings. Summing over s leaves exp(−xᵀAx/2) Π 2 cosh((Ax)_i + field)."""
    line = np.eye(side, k=1) + np.eye(side, k=-1)
    bonds = coupling * (np.kron(line, np.eye(side)) + np.kron(np.eye(side), line))
    precision = bonds + stiffness * np.eye(side**2)
    matrix = np.linalg.inv(precision)

    def fn(x):
        pull = stiffness * x + field
        log_density = np.logaddexp(pull, -pull).sum(1) - stiffness**2 * (x @ matrix * x).sum(1) / 2
        return log_density, stiffness * np.tanh(pull) - stiffness**2 * x @ matrix

    rows = np.array(list(itertools.product([-1.0, 1.0], repeat=side)))
    own = coupling * (rows[:, 1:] * rows[:, :-1]).sum(1) + field * rows.sum(1)
    paths, log_sum = _markov_chain(own, coupling * rows @ rows.T, side)

    def draw(rng, n):
        spins = rows[paths(rng, n)].reshape(n, -1)
        noise = rng.multivariate_normal(np.zeros(side**2), precision, n)
        return (spins @ precision + noise) / stiffness

    log_volume = np.linalg.slogdet(2 * np.pi * precision / stiffness**2)[1] / 2
    log_integral = log_sum + stiffness * side**2 / 2 + log_volume
    return Exact(rf.Target(fn, side**2), draw, log_integral, lambda x: x.sum(1) > 0)


def product(law, dim):
    """Of a scipy `law`, given as (law, score)."""
    law, score = law
    target = rf.Target(lambda x: (law.logpdf(x).sum(1), score(x)), dim)
    return Exact(target, lambda rng, n: law.rvs((n, dim), rng), 0.0)


def funnel(dim):
    def draw(rng, n):
        z = rng.standard_normal((n, dim))
        return np.hstack([z[:, :1] * 1.5, z[:, 1:] * np.exp(z[:, :1] * 0.75)])

    def fn(x):
        v, rest = x[:, :1], x[:, 1:]
        pull = rest * np.exp(-np.maximum(v, -300))
        squares = (rest * pull).sum(1, keepdims=True)
        log_density = -(v * v / 2.25 + squares + (dim - 1) * v) / 2
        return log_density[:, 0], np.hstack([(squares - dim + 1) / 2 - v / 2.25, -pull])

    return Exact(rf.Target(fn, dim), draw, np.log(1.5) + dim * np.log(2 * np.pi) / 2)


def blend(parts, shifts, weights):
    """A mixture of other cases, each moved by its shift."""
    weights = np.array(weights) / sum(weights)
    offsets = np.log(weights) - [part.log_integral for part in parts]

    def terms(x):
        pairs = [part.target(x - shift) for part, shift in zip(parts, shifts, strict=True)]
        levels, scores = map(np.array, zip(*pairs, strict=True))
        return levels + offsets[:, None], scores

    def fn(x):
        levels, scores = terms(x)
        total = np.logaddexp.reduce(levels)
        return total, (np.exp(levels - total)[..., None] * scores).sum(0)

    def draw(rng, n):
        sized = zip(parts, shifts, rng.multinomial(n, weights), strict=True)
        return np.vstack([part.draw(rng, size) + shift for part, shift, size in sized])

    return Exact(rf.Target(fn, len(shifts[0])), draw, 0.0, lambda x: terms(x)[0].argmax(0))


def twins(law, dim, offset, share):
    """Two copies of a product, at ∓ offset on one axis."""
    shifts = np.outer([-offset, offset], np.eye(dim)[0])
    return blend([product(law, dim)] * 2, shifts, [1 - share, share])


def turned(case):
    """The case in other orthogonal axes."""
    axes = stats.ortho_group.rvs(case.target.dim, random_state=0)

    def fn(x):
        log_density, score = case.target(x @ axes)
        return log_density, score @ axes.T

    def draw(rng, n):
        return case.draw(rng, n) @ axes.T

    return Exact(rf.Target(fn, len(axes)), draw, case.log_integral)


def bent(case, bend):
    """The case with bend · x₀² added to x₁, which keeps volumes but no linear symmetry."""
    second = np.eye(case.target.dim)[1]

    def moved(x, sign):
        return x + sign * bend * x[:, :1] ** 2 * second

    def fn(x):
        log_density, score = case.target(moved(x, -1))
        score[:, 0] -= 2 * bend * x[:, 0] * score[:, 1]
        return log_density, score

    def draw(rng, n):
        return moved(case.draw(rng, n), 1)

    label = case.label and (lambda x: case.label(moved(x, -1)))
    return Exact(rf.Target(fn, len(second)), draw, case.log_integral, label)


def least_squares(model, observed, noise):
    """The log likelihood of a `model` that gives fitted values (n, m) and their slopes."""

    def fn(x):
        fitted, slopes = model(*x.T[..., None])
        error = (observed - fitted) / noise**2
        score = np.column_stack([(error * slope).sum(1) for slope in slopes])
        return -(error * (observed - fitted)).sum(1) / 2, score

    return fn
