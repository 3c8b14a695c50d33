"""Whether a result is right: no worse than independent draws would be, by a wide margin."""

import warnings
from dataclasses import dataclass

import numpy as np

import radonflow as rf

LEVELS = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])[:, None]
EXACT_DRAWS = 40_000
WRONG = 4  # standard errors of as many independent draws


class Judge:
    """Checks the quantiles of each coordinate, the radius and two sums, and the modes' shares."""

    def __init__(self, case):
        self.case = case
        draws = case.draw(np.random.default_rng(0), EXACT_DRAWS)
        self.centre, self.scale = np.median(draws, 0), draws.std(0)
        self.quantiles = np.quantile(self.features(draws), LEVELS[:, 0], axis=0)
        if case.label:
            self.modes, counts = np.unique(case.label(draws), return_counts=True)
            self.shares = counts / EXACT_DRAWS

    def features(self, x):
        z = (x - self.centre) / self.scale
        return np.column_stack([x, (z * z).sum(1), z.sum(1), (z * np.roll(z, 1, 1)).sum(1)])

    def error(self, fit):
        """The largest, in standard errors of as many independent draws."""
        n = len(fit.points)
        x = np.hstack([values.reshape(n, -1) for values in fit.draws.values()])
        errors = [standardised((self.features(x)[:, None] < self.quantiles).mean(0), LEVELS, n)]
        if self.case.label:
            shares = (self.case.label(x)[:, None] == self.modes).mean(0)
            errors.append(standardised(shares, self.shares, n))
        return max(errors)


def standardised(found, exact, n):
    """The arcsine evens out the variance, so that a light mode that is missing counts in full."""
    return 2 * np.sqrt(n) * abs(np.arcsin(np.sqrt(found)) - np.arcsin(np.sqrt(exact))).max()


@dataclass
class Outcome:
    fit: rf.Result
    error: float
    log_integral: float

    @property
    def is_wrong(self):
        value, stated = self.fit.log_evidence or (self.log_integral, 0)
        misses_mass = abs(value - self.log_integral) > max(0.02, WRONG * stated)
        return self.fit.converged and (self.error > WRONG or misses_mass)


def outcomes(case, seeds, **options):
    judge = Judge(case)
    for seed in seeds:
        with warnings.catch_warnings(action="ignore"):
            fit = rf.sample(case.target, init=case.init, seed=seed, **options)
        yield Outcome(fit, judge.error(fit), case.log_integral)
