"""Likelihoods under a uniform prior on a box, each with its true quantiles and evidence."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import optimize, special, stats

import radonflow as rf
from benchmarks.worth import LEVELS

EXACT_DRAWS = 400_000


@dataclass
class Problem:
    """`weighted_draws(random)` gives points, and log weights whose mean is the integral of L."""

    log_likelihood: Callable
    lower: np.ndarray
    upper: np.ndarray
    weighted_draws: Callable

    @property
    def dim(self):
        return len(self.lower)

    @property
    def prior(self):
        widths = self.upper - self.lower
        return {f"p{j}": stats.uniform(self.lower[j], widths[j]) for j in range(self.dim)}

    def holds(self, x):
        return ((x > self.lower) & (x < self.upper)).all(axis=1)

    @cached_property
    def draws(self):
        """Points, their weights, and log Z."""
        x, log_weights = self.weighted_draws(np.random.default_rng(0))
        log_weights = np.where(self.holds(x), log_weights, -np.inf)
        weights = special.softmax(log_weights)
        assert 1 / (weights @ weights) > 30_000, "the reference is too rough"
        log_volume = np.log(self.upper - self.lower).sum()
        return x, weights, special.logsumexp(log_weights) - np.log(len(x)) - log_volume

    @cached_property
    def truth(self):
        """The quantiles at LEVELS, and log Z."""
        x, weights, log_z = self.draws
        return np.quantile(x, LEVELS, axis=0, weights=weights, method="inverted_cdf"), log_z

    def cdf_errors(self, x, weights=None):
        """Each parameter's squared error, in units where one independent draw has 1."""
        below = [np.average(x < quantile, axis=0, weights=weights) for quantile in self.truth[0]]
        levels = LEVELS[:, None]
        return ((below - levels) ** 2 / (levels * (1 - levels))).mean(axis=0)


def exact(log_density, draw, dim, lower, upper):
    """A likelihood that is a normalised density, from which `draw(n, random)` draws."""
    box = np.full(dim, lower, float), np.full(dim, upper, float)
    return Problem(log_density, *box, lambda random: (draw(EXACT_DRAWS, random), 0.0))


def weighed(log_likelihood, lower, upper, mean, covariance):
    """The truth comes from plain importance sampling with a Student t, refitted twice."""

    def weighted_draws(random, mean=mean, covariance=covariance):
        for count in (50_000, 50_000, EXACT_DRAWS):
            law = stats.multivariate_t(mean, covariance, df=6)
            x = law.rvs(count, random)
            x_inside = np.clip(x, lower, upper)
            log_weights = log_likelihood(x_inside) - law.logpdf(x)
            weights = special.softmax(np.where((x == x_inside).all(axis=1), log_weights, -np.inf))
            mean, covariance = weights @ x, np.cov(x.T, aweights=weights)
        return x, log_weights

    return Problem(log_likelihood, np.array(lower, float), np.array(upper, float), weighted_draws)


def fitted(residuals, guess, lower, upper):
    """A least-squares fit with a single mode near `guess`."""
    best = optimize.least_squares(lambda x: residuals(x[None])[0], guess)
    covariance = np.linalg.inv(best.jac.T @ best.jac)
    return weighed(lambda x: -(residuals(x) ** 2).sum(axis=1) / 2, lower, upper, best.x, covariance)


def rotation(dim, seed=0):
    return stats.special_ortho_group.rvs(dim, random_state=seed)


def log_normal(x, sd=1.0):
    return (-((x / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi))).sum(axis=-1)


def mixed_laws(law, scales, half_width):
    """Independent values of one law, scaled and rotated."""
    dim = len(scales)
    turn = rotation(dim)
    return exact(
        lambda x: law.logpdf(x @ turn.T / scales).sum(axis=1) - np.log(scales).sum(),
        lambda n, random: (law.rvs((n, dim), random) * scales) @ turn,
        dim,
        -0.8 * half_width,
        1.2 * half_width,
    )


def rosenbrock(dim, turn=None):
    """Σ 10 (x² − y)² + (x − 1)² over pairs, as in pocoMC's paper."""
    turn = np.eye(dim) if turn is None else turn

    def log_density(points):
        x, y = (points @ turn.T)[:, ::2], (points @ turn.T)[:, 1::2]
        return log_normal(x - 1, 0.5**0.5) + log_normal(y - x * x, 0.05**0.5)

    def draw(n, random):
        x = random.normal(1, 0.5**0.5, (n, dim // 2))
        return np.stack([x, random.normal(x * x, 0.05**0.5)], axis=2).reshape(n, dim) @ turn

    return exact(log_density, draw, dim, -10, 10)


def mixture(centres, sds, shares, half_width=10):
    centres, sds, shares = np.array(centres, float), np.array(sds), np.array(shares) / sum(shares)

    def log_density(x):
        terms = log_normal(x[:, None] - centres, sds[:, None]) + np.log(shares)
        return np.logaddexp.reduce(terms, axis=1)

    def draw(n, random):
        k = random.choice(len(shares), n, p=shares)
        return random.normal(centres[k], sds[k, None])

    return exact(log_density, draw, centres.shape[1], -half_width, half_width)


def scattered_modes(count, dim, sds):
    random = np.random.default_rng(count)
    return mixture(random.uniform(-7, 7, (count, dim)), sds, random.uniform(1, 3, count))


def funnel(dim):
    """The last parameter is the log variance of the others."""

    def draw(n, random):
        v = random.normal(0, 2, (n, 1))
        return np.hstack([random.normal(0, np.exp(v / 2), (n, dim - 1)), v])

    return exact(
        lambda x: log_normal(x[:, -1:], 2.0) + log_normal(x[:, :-1], np.exp(x[:, -1:] / 2)),
        draw,
        dim,
        -30,
        30,
    )


def phases(dim):
    """Angles that peak at or near the ends of their range."""
    law = stats.vonmises(12, np.linspace(0, 0.4, dim))
    return exact(
        lambda x: law.logpdf(x).sum(axis=1),
        lambda n, random: law.rvs((n, dim), random) % (2 * np.pi),
        dim,
        0,
        2 * np.pi,
    )


def ordered(dim):
    """The likelihood is zero unless the parameters ascend, and the prior cuts it at its peak."""

    def log_density(x):
        ascends = (np.diff(x, axis=1) > 0).all(axis=1)
        return np.where(
            ascends, log_normal(x) + special.gammaln(dim + 1) + dim * np.log(2), -np.inf
        )

    def draw(n, random):
        return np.sort(np.abs(random.normal(size=(n, dim))))

    return exact(log_density, draw, dim, 0, 10)


def shell(dim, width):
    log_area = np.log(2) + dim / 2 * np.log(np.pi) - special.gammaln(dim / 2)

    def log_density(x):
        radii = np.linalg.norm(x, axis=1)
        return log_normal(radii[:, None] - 2, width) - log_area - special.xlogy(dim - 1, radii)

    def draw(n, random):
        x = random.normal(size=(n, dim))
        return x * random.normal(2, width, (n, 1)) / np.linalg.norm(x, axis=1, keepdims=True)

    return exact(log_density, draw, dim, -6, 6)


def predators():
    """Lotka and Volterra's equations in log populations: four rates and two initial values."""

    def paths(x, step=0.25):
        def slope(u):
            prey, hunters = np.exp(np.minimum(u, 5))
            return np.array([x[:, 0] - x[:, 1] * hunters, x[:, 3] * prey - x[:, 2]])

        u, path = x[:, 4:].T, []
        for _ in range(24):
            u = u + step * slope(u + step / 2 * slope(u))
            path.append(u)
        return np.concatenate(path[1::2]).T

    true = np.array([1.0, 0.6, 1.2, 0.5, 1.5, 0.0])
    data = np.random.default_rng(1).normal(paths(true[None]), 0.15)
    return fitted(lambda x: (paths(x) - data) / 0.15, true, [0] * 4 + [-2] * 2, [3] * 6)


def damped_wave():
    """Amplitude, decay, frequency, phase and offset. Wrong frequencies make many local maxima."""
    times = np.linspace(0, 10, 40)

    def wave(x):
        size, decay, frequency, phase, offset = x.T[:, :, None]
        return size * np.exp(-decay * times) * np.cos(frequency * times + phase) + offset

    true = np.array([2.0, 0.15, 3.1, 2.0, 0.5])
    data = np.random.default_rng(2).normal(wave(true[None]), 0.3)
    upper = [10, 1, 10, 2 * np.pi, 5]
    return fitted(lambda x: (wave(x) - data) / 0.3, true, [0, 0, 0, 0, -5], upper)


def logistic_regression(dim, rows=150):
    random = np.random.default_rng(3)
    design = random.normal(size=(rows, dim)) + 0.5 * random.normal(size=(rows, 1))
    margins = design @ random.normal(0, 0.3, dim) + random.logistic(size=rows)
    signed = design * np.sign(margins)[:, None]
    box = np.full(dim, 5.0)
    log_likelihood = lambda x: special.log_expit(x @ signed.T).sum(axis=1)  # noqa: E731
    best = optimize.minimize(lambda x: -log_likelihood(x[None])[0], np.zeros(dim))
    return weighed(log_likelihood, -box, box, best.x, best.hess_inv)


def student(dim, freedom):
    turn = rotation(dim)
    law = stats.multivariate_t(np.ones(dim), turn.T * np.geomspace(0.01, 1, dim) @ turn, freedom)
    return exact(lambda x: np.atleast_1d(law.logpdf(x)), law.rvs, dim, -20, 20)


def stan_model(folder):
    """Its density on the unconstrained scale, in a box 40 standard deviations wide."""
    target = rf.from_stan(folder / "model.stan", folder / "data.json")
    points = rf.sample(target).points
    shifts = np.random.default_rng(zlib.crc32(folder.name.encode())).uniform(-10, 10, target.dim)
    lower, upper = (points.mean(0) + (shifts + side) * points.std(0) for side in (-20, 20))
    return weighed(lambda x: target(x)[0], lower, upper, points.mean(0), np.cov(points.T))


PROBLEMS = {
    "rosenbrock-2": partial(rosenbrock, 2),
    "four-modes-2": partial(scattered_modes, 4, 2, [0.1, 0.2, 0.3, 0.5]),
    "phases-4": partial(phases, 4),
    "ordered-4": partial(ordered, 4),
    "ridge-5": partial(mixed_laws, stats.norm(), np.geomspace(0.05, 1, 5), 150),
    "ode-6": predators,
    "two-modes-8": partial(mixture, [[-3] * 8, [3] * 8], [0.5, 0.5], [1, 2]),
    "rosenbrock-10": partial(rosenbrock, 10),
    "funnel-10": partial(funnel, 10),
    "skewed-20": partial(mixed_laws, stats.loggamma(2), np.geomspace(0.3, 1, 20), 10),
    "ridge-30": partial(mixed_laws, stats.norm(), np.geomspace(0.1, 1, 30), 10),
}

# These were first run after the constants had been chosen. See docs/benchmarks.md for the outcome.
HELD_OUT = {
    "twelve-modes-3": partial(scattered_modes, 12, 3, np.linspace(0.2, 0.4, 12)),
    "damped-wave-5": damped_wave,
    "shell-5": partial(shell, 5, 0.1),
    "turned-rosenbrock-6": partial(rosenbrock, 6, rotation(6)),
    "three-modes-20": partial(scattered_modes, 3, 20, [0.7, 0.7, 0.7]),
    "laplace-20": partial(mixed_laws, stats.laplace(), np.geomspace(0.2, 1, 20), 15),
    "logistic-25": partial(logistic_regression, 25),
    "student-25": partial(student, 25, 4),
    "funnel-25": partial(funnel, 25),
    "rosenbrock-30": partial(rosenbrock, 30),
}
