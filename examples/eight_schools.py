"""Samples the eight schools posterior, and prints its summary.

The data are the estimated effects of coaching on test scores, with their standard errors, from
Rubin (1981), "Estimation in parallel randomized experiments", Journal of Educational Statistics.

    mu ~ N(0, 5²),  tau ~ half-Cauchy(0, 5),  z_j ~ N(0, 1),  effect_j ~ N(mu + tau z_j, error_j²)
"""

import numpy as np

import radonflow as rf

EFFECTS = np.array([28, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15, 10, 16, 11, 9, 11, 10, 18])


def log_density_and_score(x):
    mu, tau, z = x[:, 0], x[:, 1], x[:, 2:]
    misfit = (EFFECTS - mu[:, None] - tau[:, None] * z) / ERRORS
    log_density = -(mu**2) / 50 - np.log1p(tau**2 / 25) - (z**2 + misfit**2).sum(1) / 2
    pull = misfit / ERRORS
    score_mu = pull.sum(1) - mu / 25
    score_tau = (pull * z).sum(1) - 2 * tau / (25 + tau**2)
    return log_density, np.column_stack([score_mu, score_tau, pull * tau[:, None] - z])


target = rf.Target(
    log_density_and_score,
    dim=10,
    bounds=([None, 0] + [None] * 8, None),
    names=["mu", "tau", *(f"z[{school}]" for school in range(8))],
)

if __name__ == "__main__":
    fit = rf.sample(target)
    print(fit)
    print(fit.summary().round(2))
