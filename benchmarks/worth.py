"""How many independent draws a set of points is worth, for means, variances and marginal CDFs."""

import numpy as np

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
TAIL_LEVELS = np.array([0.01, 0.99])


def reference_from(draws):
    """The mean, sd, kurtosis and quantiles of each column of many exact draws."""
    mean, sd = draws.mean(0), draws.std(0)
    kurtosis = (((draws - mean) / sd) ** 4).mean(0)
    quantiles = np.quantile(draws, LEVELS, axis=0)
    return {"mean": mean, "sd": sd, "kurtosis": kurtosis, "quantiles": quantiles}


def squared_errors(values, reference):
    """(3, columns) errors, each scaled so that one independent draw has error 1 on average."""
    z = (values - reference["mean"]) / reference["sd"]
    below = [(values < quantile).mean(0) for quantile in reference["quantiles"]]
    return errors_from_summaries(z.mean(0), (z * z).mean(0), below, reference["kurtosis"])


def errors_from_summaries(first, second, below, kurtosis):
    """The same from the means of z and z², and the shares under the quantiles of LEVELS."""
    levels = LEVELS[:, None]
    of_cdfs = ((below - levels) ** 2 / (levels * (1 - levels))).mean(0)
    return np.array([first**2, (second - 1) ** 2 / (np.asarray(kurtosis) - 1), of_cdfs])


def worth(errors):
    """From the `squared_errors` of several runs."""
    return 1 / np.mean(errors, axis=(0, 2))


def describe(worths, most=np.inf):
    """To two digits, marking those that reach `most`."""
    return " / ".join(
        f"{'≥ ' if value >= 0.999 * most else ''}{float(f'{value:.2g}'):,.0f}" for value in worths
    )
