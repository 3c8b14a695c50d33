"""Scores a sampler's runs against a posterior's reference.json.

A run is right if no quantity is further off than chance would put 1,024 independent draws, or as
many as its chains claim if that is fewer. The reference's own error is added to theirs, and a run
of exact draws is called wrong at most once in a hundred. The tests are of each CDF at the
reference's quantiles, and of the mean and variance unless the tails are heavy.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from benchmarks.posterior_samplers import LEAST_ESS
from benchmarks.worth import LEVELS, TAIL_LEVELS, errors_from_summaries

CLAIMED_DRAWS, FALSE_ALARMS = 1024, 0.01
MOST_KURTOSIS = 10  # above it, errors of moments are too far from normal to test


@dataclass
class Columns:
    """One run beside the reference, with an entry for each scored quantity along the last axis."""

    labels: list
    levels: np.ndarray
    below: np.ndarray  # the run's share under the reference's quantile of each level
    first: np.ndarray  # the run's mean of z, the quantity as the reference standardises it
    second: np.ndarray  # and of z²
    kurtosis: np.ndarray
    effective: np.ndarray
    is_scale: np.ndarray

    @property
    def squared_errors(self):
        return errors_from_summaries(
            self.first, self.second, self.below[: len(LEVELS)], self.kurtosis
        )


def columns_of(run, reference):
    has_tails = all("tails" in truth for truth in reference["variables"].values())
    labels, parts = [], []
    for name, truth in reference["variables"].items():
        size = min(len(truth["mean"]), run.moments(name).shape[1])
        truth = {key: np.array(values)[..., :size] for key, values in truth.items()}
        varies = truth["sd"] > 1e-12 * np.abs(truth["mean"])
        unit = np.where(varies, truth["sd"], 1)
        mean, sd = run.moments(name)[:, :size]
        first = (mean - truth["mean"]) / unit
        points = np.vstack([truth["quantiles"], *(truth["tails"] if has_tails else [])])
        part = (
            (run.ordered(name)[:, :size] < points[:, None]).mean(1),
            first,
            first**2 + (sd / unit) ** 2,
            truth["kurtosis"],
            truth.get("effective", np.full(size, reference["effective_draws"])),
            np.full(size, name in run.scales),
        )
        parts.append([values[..., varies] for values in part])
        labels += [name if size == 1 else f"{name}[{k + 1}]" for k in np.flatnonzero(varies)]
    levels = np.concatenate([LEVELS, TAIL_LEVELS if has_tails else []])
    return Columns(labels, levels, *(np.concatenate(p, axis=-1) for p in zip(*parts, strict=True)))


def _noise(columns, run):
    claimed = np.clip(run.least_ess or CLAIMED_DRAWS, LEAST_ESS, CLAIMED_DRAWS)
    return claimed, np.sqrt(1 / claimed + 1 / columns.effective)


def _cdf_scores(columns, run):
    """Nearly standard normal even in a tail, by Anscombe's form of the arcsine transform."""
    claimed, noise = _noise(columns, run)
    share = (claimed * columns.below + 3 / 8) / (claimed + 3 / 4)
    return 2 * (np.arcsin(np.sqrt(share)) - np.arcsin(np.sqrt(columns.levels))[:, None]) / noise


def _worst(scores):
    """The place of the worst of some scores, and whether chance fails to explain it."""
    sizes = np.nan_to_num(np.abs(scores), nan=np.inf)
    place = np.unravel_index(sizes.argmax(), sizes.shape)
    return place, sizes[place] > norm.isf(FALSE_ALARMS / 4 / sizes.size)  # two sides, two families


def scale_tails(columns, run):
    """The shares under the 1% and 5% points of the scale that is most off there, and if wrong."""
    rows = [row for level in (0.01, 0.05) for row in np.flatnonzero(columns.levels == level)]
    scales = np.flatnonzero(columns.is_scale)
    if len(scales) == 0:
        return "", False
    (_, worst), is_wrong = _worst(_cdf_scores(columns, run)[np.ix_(rows, scales)])
    shares = " ".join(f"{100 * share:.1f}%" for share in columns.below[rows, scales[worst]])
    return f"{columns.labels[scales[worst]]} {shares}", is_wrong


def fault(columns, run):
    """What is wrong with a run, or nothing."""
    # The cube root makes a mean of squares nearly normal (Wilson and Hilferty).
    of_variances = 3 * (np.cbrt(columns.second) - 1) / np.sqrt(columns.kurtosis - 1)
    of_moments = np.array([columns.first, of_variances]) / _noise(columns, run)[1]
    scores = np.vstack(
        [_cdf_scores(columns, run), np.where(columns.kurtosis < MOST_KURTOSIS, of_moments, 0)]
    )
    (row, column), is_wrong = _worst(scores)
    if not is_wrong:
        tails, is_wrong = scale_tails(columns, run)
        return f"the lower tail: {tails}" if is_wrong else ""
    label = columns.labels[column]
    if row < len(columns.levels):
        share, level = columns.below[row, column], columns.levels[row]
        return f"{label} has {share:.1%} under its {level:.0%} point"
    if row == len(columns.levels):
        return f"the mean of {label} is {columns.first[column]:+.2f} sd off"
    return f"the variance of {label} is {columns.second[column]:.2f} times the true one"


@dataclass
class Score:
    faults: list  # one for each run, empty if it is right
    worth: np.ndarray  # for means, variances and CDFs
    worst_worth: np.ndarray  # of the worst quantity for each. Few seeds make it too low
    worst_label: str  # for CDFs
    most_worth: float  # past which the reference cannot judge
    tails: str


def score(runs, reference):
    columns = [columns_of(run, reference) for run in runs]
    errors = np.mean([run.squared_errors for run in columns], axis=0)
    most = reference["effective_draws"] / 4
    tails = [scale_tails(*pair) for pair in zip(columns, runs, strict=True)]
    return Score(
        [fault(*pair) for pair in zip(columns, runs, strict=True)],
        1 / np.maximum(errors.mean(1), 1 / most),
        1 / np.maximum(errors.max(1), 1 / most),
        columns[0].labels[errors[2].argmax()],
        most,
        max(tails, key=lambda pair: pair[1])[0],
    )
