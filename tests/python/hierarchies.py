"""Hierarchical models whose every marginal is known, by quadrature over their scales.

Each has data y ~ N(X e, σ) and effects e_j ~ N(0, s_j), where log s and log σ are linear in the log
scales t. Given t, the effects are Gaussian. A target's coordinates are t and then x = M e, where M
is a fixed matrix for a centred form, and divides each effect by its scale for a non-centred one.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import integrate, interpolate, optimize, special

import radonflow as rf

LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
LOWEST, HIGHEST = -14, 9  # log scales beyond these hold under a millionth of the mass


def half_cauchy(width):
    """Each prior gives the log density of t = log(scale), and its derivative."""

    def prior(t):
        shifted = 2 * (t - np.log(width))
        return t - np.logaddexp(0, shifted), 1 - 2 * special.expit(shifted)

    return prior


def gamma_precision(t, shape=0.001, rate=0.001):
    return -2 * shape * t - rate * np.exp(-2 * t), 2 * rate * np.exp(-2 * t) - 2 * shape


@dataclass(frozen=True)
class Hierarchy:
    y: np.ndarray
    design: np.ndarray  # X
    prior: object
    # Each has a row of constants, and then a row for each log scale.
    log_effect_sd: np.ndarray
    log_noise_sd: np.ndarray
    centring: np.ndarray | None  # M, or None for the non-centred form

    @property
    def n_scales(self):
        return len(self.log_effect_sd) - 1

    @property
    def dim(self):
        return self.n_scales + self.design.shape[1]

    @cached_property
    def target(self):
        return rf.Target(self.log_density_and_score, self.dim)

    @cached_property
    def _uncentring(self):
        return np.linalg.inv(self.centring)

    def _log_sds(self, t):
        return (table[0] + t @ table[1:] for table in (self.log_effect_sd, self.log_noise_sd))

    @np.errstate(all="ignore")
    def log_density_and_score(self, points):
        t, x = np.split(points, [self.n_scales], axis=1)
        log_s, log_sigma = self._log_sds(t)
        s, sigma = np.exp(log_s), np.exp(log_sigma)
        is_centred = self.centring is not None
        z = x @ self._uncentring.T / s if is_centred else x
        residuals = (self.y - (s * z) @ self.design.T) / sigma
        pull = (residuals / sigma) @ self.design  # the likelihood's gradient in e
        log_prior, by_t = self.prior(t)
        log_density = log_prior.sum(1) - (z**2 / 2 + is_centred * log_s).sum(1)
        log_density -= (residuals**2 / 2 + log_sigma).sum(1)
        by_log_s = z**2 - 1 if is_centred else pull * s * z
        by_t += by_log_s @ self.log_effect_sd[1:].T + (residuals**2 - 1) @ self.log_noise_sd[1:].T
        by_x = (pull - z / s) @ self._uncentring if is_centred else pull * s - z
        return np.where(np.isnan(log_density), -np.inf, log_density), np.hstack([by_t, by_x])

    def given(self, t):
        """For each row of t its log density, and the mean of x with a root of its covariance."""
        log_s, log_sigma = self._log_sds(t)
        s, sigma = np.exp(log_s), np.exp(log_sigma)
        # z = e/s solves a least-squares problem, and QR keeps its digits when scales are extreme.
        size = s.shape[1]
        rows = np.zeros((len(t), len(self.y) + size, size + 1))
        rows[:, :size, :size] = np.eye(size)
        rows[:, size:, :size] = self.design * s[:, None] / sigma[..., None]
        rows[:, size:, size] = self.y / sigma
        r = np.linalg.qr(rows, mode="r")
        root = np.linalg.inv(r[:, :size, :size])
        log_density = self.prior(t)[0].sum(1) - log_sigma.sum(1) - r[:, size, size] ** 2 / 2
        log_density += np.log(np.abs(np.diagonal(root, axis1=1, axis2=2))).sum(1)
        if self.centring is not None:
            root = self.centring @ (s[..., None] * root)
        return log_density, (root @ r[:, :size, size:])[..., 0], root

    @cached_property
    def quantiles(self):
        """(levels, dim). The nodes t = mode + 0.2 sinh(v) suit both narrow and long marginals."""
        start = np.zeros(self.n_scales)
        mode = optimize.minimize(lambda t: -self.given(t[None])[0][0], start, method="Powell").x
        count = 801 if self.n_scales == 1 else 101
        lines = [np.linspace(*np.arcsinh(([LOWEST, HIGHEST] - m) / 0.2), count) for m in mode]
        v = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, self.n_scales)
        parts = []
        for some in np.array_split(v, count):
            log_density, means, root = self.given(mode + 0.2 * np.sinh(some))
            parts.append((log_density, means, np.linalg.norm(root, axis=2)))
        log_density, means, sds = map(np.concatenate, zip(*parts, strict=True))
        weights = special.softmax(log_density + np.log(np.cosh(v)).sum(1))
        table = weights.reshape((count,) * self.n_scales)
        of_v = [
            quantiles_on(line, np.moveaxis(table, k, 0).reshape(count, -1).sum(1))
            for k, line in enumerate(lines)
        ]
        of_x = [quantiles_of_mixture(weights, *pair) for pair in zip(means.T, sds.T, strict=True)]
        return np.hstack([mode + 0.2 * np.sinh(np.transpose(of_v)), np.transpose(of_x)])


class Horseshoe(Hierarchy):
    """Normal means with s_j = τ λ_j. Given τ they are independent, so two dimensions suffice."""

    @cached_property
    def quantiles(self):
        line = np.arange(LOWEST, HIGHEST + 5, 0.2)
        log_prior, s = self.prior(line)[0], np.exp(line[:, None] + line)
        variance = 1 + s**2
        # By mean, global scale and local scale.
        joint = np.exp(log_prior - self.y[:, None, None] ** 2 / (2 * variance)) / np.sqrt(variance)
        of_global = special.softmax(log_prior + np.log(joint.sum(2)).sum(0))
        tables = of_global[:, None] * joint / joint.sum(2, keepdims=True)
        unit = np.ones_like(s) if self.centring is None else s
        means, sds = (unit * s / variance).ravel(), (unit / np.sqrt(variance)).ravel()
        columns = [quantiles_on(line, of_global), *(quantiles_on(line, w.sum(0)) for w in tables)]
        for y, table in zip(self.y, tables, strict=True):
            columns.append(quantiles_of_mixture(table.ravel(), y * means, sds))
        return np.transpose(columns)


def quantiles_on(line, density):
    fine = np.linspace(line[0], line[-1], 20 * len(line))
    cdf = integrate.cumulative_trapezoid(
        interpolate.CubicSpline(line, density)(fine).clip(0), initial=0
    )
    return np.interp(LEVELS, cdf / cdf[-1], fine)


def quantiles_of_mixture(weights, means, sds):
    weights, means, sds = (values[weights > 1e-9] for values in (weights, means, sds))

    def excess(x, level):
        return weights @ special.ndtr((x - means) / sds) - level

    reach = np.max(np.abs(means) + 4 * sds)
    return [optimize.brentq(excess, -reach, reach, (level,), xtol=1e-7) for level in LEVELS]


def grouped(y, noise, factors, prior, centring=None):
    """An intercept ~ N(0, 5), and for each factor's groups effects that share a scale.

    A noise of None is one more scale. By default the centred form adds the intercept to the first
    factor's effects.
    """
    blocks = [
        np.eye(groups.max() + 1)[groups] if groups.ndim == 1 else groups for groups in factors
    ]
    design = np.column_stack([np.ones(len(y)), *blocks])
    owners = np.repeat(np.arange(len(blocks) + 1), [1, *(block.shape[1] for block in blocks)])
    rows = 1 + len(blocks) + (noise is None)
    log_effect_sd = np.eye(rows)[:, owners]
    log_effect_sd[0] *= np.log(5)
    log_noise_sd = np.zeros((rows, len(y)))
    log_noise_sd[-1 if noise is None else 0] = 1 if noise is None else np.log(noise)
    if centring is None:
        centring = np.eye(len(owners))
        centring[owners == 1, 0] = 1
    return Hierarchy(np.asarray(y, float), design, prior, log_effect_sd, log_noise_sd, centring)


def _centred_models():
    random = np.random.default_rng(0)

    def one_way(groups, spread, noise, prior):
        y = 1 + random.normal(0, np.hypot(spread, noise), groups)
        return grouped(y, noise, [np.arange(groups)], prior)

    def two_way(first, second, spreads):
        effects = [
            random.normal(0, spread, groups.max() + 1)[groups]
            for groups, spread in zip((first, second), spreads, strict=True)
        ]
        y = sum(effects) + random.normal(size=len(first))
        return grouped(y, 1.0, [first, second], half_cauchy(1))

    # Rubin (1981), "Estimation in parallel randomized experiments".
    schools = [28, 8, -3, 7, -1, 1, 18, 12], np.array([15, 10, 16, 11, 9, 11, 10, 18])
    yield "schools", grouped(*schools, [np.arange(8)], half_cauchy(5))
    yield "weak data", one_way(30, 0.3, 1.0, half_cauchy(1))
    yield "strong data", one_way(20, 2.0, 0.1, half_cauchy(1))
    yield "gamma precision", one_way(12, 0.7, 1.0, gamma_precision)

    rows = np.arange(30)
    y = random.normal(0, 0.6, 10)[rows // 3] + random.normal(size=30)
    yield "two gamma precisions", grouped(y, None, [rows // 3], gamma_precision)
    yield "crossed", two_way(rows % 5, rows // 5, (0.2, 1.5))
    yield "nested", two_way(rows // 6, rows // 2, (1.0, 0.4))

    y = np.cumsum(random.normal(0, 0.3, 30)) + random.normal(size=30)
    sums = np.tri(30)
    yield "local level", grouped(y, None, [sums[:, 1:]], half_cauchy(1), centring=sums)

    y = np.array([6, -4, 2.5, 0, 0, 0, 0, 0, 0, 0]) + random.normal(size=10)
    log_s = np.vstack([np.zeros(10), np.ones(10), np.eye(10)])
    yield "horseshoe", Horseshoe(y, np.eye(10), half_cauchy(1), log_s, 0 * log_s, np.eye(10))


MODELS = {
    f"{name}, {form}": replace(model, centring=centring)
    for name, model in _centred_models()
    for form, centring in (("centred", model.centring), ("non-centred", None))
}
