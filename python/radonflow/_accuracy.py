"""The Monte Carlo errors of a result's summary."""

from collections.abc import Callable

import numpy as np

from radonflow._arguments import Array
from radonflow._estimate import Estimate

STATISTICS = ("mcse_mean", "mcse_sd", "ess", "r_hat")


def errors_of(
    values: Array, weights: Array, judged: Array, estimate: Callable[[Array], Estimate]
) -> Array:
    """A row for each of STATISTICS, and a column for each of `values`.

    `judged` has the sampler's own mcse_mean, mcse_sd and r_hat. Where it has NaN, the errors come
    from the points alone.
    """
    mcse_mean, mcse_sd, r_hat = judged.copy()
    with np.errstate(all="ignore"):
        squares = (values - weights @ values) ** 2
        sd = np.sqrt(weights @ squares)
        rest = np.isnan(mcse_mean) & np.isfinite(sd)
        if rest.any():
            errors = estimate(np.hstack([values[:, rest], squares[:, rest]])).standard_error
            mcse_mean[rest], of_variance = np.split(errors, 2)
            mcse_sd[rest] = np.sqrt(sd[rest] ** 2 + of_variance) - sd[rest]
        ess = np.where(np.ptp(values, axis=0) > 0, (sd / mcse_mean) ** 2, np.nan)
    return np.array([mcse_mean, mcse_sd, ess, r_hat])
