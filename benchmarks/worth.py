"""How many independent draws a set of points is worth, for means, variances and marginal CDFs."""

import numpy as np

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def reference_from(draws):
    """The mean, sd, kurtosis and quantiles of each column of many exact draws."""
    mean, sd = draws.mean(0), draws.std(0)
    kurtosis = (((draws - mean) / sd) ** 4).mean(0)
    quantiles = np.quantile(draws, LEVELS, axis=0)
    return {"mean": mean, "sd": sd, "kurtosis": kurtosis, "quantiles": quantiles}


def squared_errors(values, reference):
    """(3, columns) errors, each scaled so that one independent draw has error 1 on average."""
    z = (values - reference["mean"]) / reference["sd"]
    of_variances = ((z * z).mean(0) - 1) ** 2 / (np.asarray(reference["kurtosis"]) - 1)
    of_cdfs = [
        ((values < quantile).mean(0) - level) ** 2 / (level * (1 - level))
        for level, quantile in zip(LEVELS, reference["quantiles"], strict=True)
    ]
    return np.array([z.mean(0) ** 2, of_variances, np.mean(of_cdfs, axis=0)])


def worth(errors):
    """From the `squared_errors` of several runs."""
    return 1 / np.mean(errors, axis=(0, 2))


def describe(worths):
    return " / ".join(f"{float(f'{value:.2g}'):,.0f}" for value in worths)
