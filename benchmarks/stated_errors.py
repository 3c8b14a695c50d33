"""How often two stated errors of `sample` cover the truth, and how large they are.

It runs exact targets, and any posteriors that are named: folders with model.stan, data.json and
reference.json. A cell gives the coverage, and then the median over the quantities of stated error
over real error. "Slowest" is each run's quantity with the least `ess`. A reference's own error
counts as stated, and quantities for which it exceeds ours are left out of the ratio.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
from scipy import special, stats

import radonflow as rf
from benchmarks.harness import print_header, print_row

SHAPES = np.array([2.0, 4.0, 9.0])
SKEWED = rf.Target(lambda x: ((SHAPES * x - np.exp(x)).sum(axis=1), SHAPES - np.exp(x)), 3)
# Each target, with the law of every coordinate, or of the first few.
EXACT = {
    "Gaussian, 10-d": (rf.targets.gaussian(np.zeros(10)), [stats.norm()] * 10),
    "Gaussian, 100-d": (rf.targets.gaussian(np.zeros(100)), [stats.norm()] * 100),
    "skewed, 3-d": (SKEWED, [stats.loggamma(shape) for shape in SHAPES]),
    "Student t(8), 10-d": (rf.targets.student_t(10, 8), [stats.t(8)] * 10),
    "funnel, 10-d": (rf.targets.funnel(10), [stats.norm(0, 3)]),
    "cube, 5-d": (rf.targets.uniform_cube(5), [stats.uniform()] * 5),
}


def cell(misses, errors, noise=0.0):
    """Of arrays (runs, quantities)."""
    covered = np.mean(np.abs(misses) <= 2 * np.hypot(errors, noise))
    stated, real = (np.sqrt(np.mean(np.square(a), axis=0)) for a in (errors, misses))
    ratios = (stated / real)[stated > noise]
    return f"{covered:.0%}" + (f", {np.median(ratios):.1f}" if len(ratios) else "")


def moment_cells(tables, means, sds, draws=np.inf, kurtoses=3):
    def stacked(name):
        return np.array([table[name][: len(means)] for table in tables])

    misses, errors, noise = stacked("mean") - means, stacked("mcse_mean"), sds / np.sqrt(draws)
    slowest = np.arange(len(tables)), np.nanargmin(stacked("ess"), axis=1)
    covered = np.abs(misses) <= 2 * np.hypot(errors, noise)
    return (
        cell(misses, errors, noise),
        f"{covered[slowest].mean():.0%}",
        cell(stacked("sd") - sds, stacked("mcse_sd"), noise * np.sqrt(kurtoses - 1) / 2),
        f"{1 / np.mean((misses / sds) ** 2):,.0f}",
    )


def estimate_cells(fits, laws):
    """Of a smooth function of each of three coordinates, and of its upper fifth."""
    laws, cells = laws[:3], []
    centres, widths, tops = np.array([(f.mean(), f.std(), f.ppf(0.8)) for f in laws]).T
    smooth = [f.expect(lambda x, f=f: special.expit((x - f.mean()) / f.std() + 1)) for f in laws]
    for function, truth in (
        (lambda x: special.expit((x - centres) / widths + 1), smooth),
        (lambda x: 1.0 * (x > tops), 0.2),
    ):
        found = np.array([fit.estimate(function(fit.draws["x"][:, : len(laws)])) for fit in fits])
        cells.append(cell(found[:, 0] - truth, found[:, 1]))
    return cells


def posterior_cells(fits, reference):
    names = [name for name in reference["variables"] if name in fits[0].draws]
    means, sds, kurtoses = (
        np.concatenate([np.ravel(reference["variables"][name][key]) for name in names]).astype(
            float
        )
        for key in ("mean", "sd", "kurtosis")
    )
    kept = (sds > 0) & np.isfinite(kurtoses)
    tables = [fit.summary(names)[kept] for fit in fits]
    return moment_cells(
        tables, means[kept], sds[kept], reference["effective_draws"], kurtoses[kept]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="in place of the exact targets")
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("-n", type=int, default=1024)
    parser.add_argument("--max-gradients", type=int)
    options = parser.parse_args()
    warnings.simplefilter("ignore", rf.ConvergenceWarning)
    np.seterr(over="ignore")  # SciPy integrates far into the tails

    def runs(target):
        cap = options.max_gradients
        fits = [
            rf.sample(target, options.n, seed=s, max_gradients=cap) for s in range(options.seeds)
        ]
        return fits, f"{np.mean([fit.converged for fit in fits]):.0%}"

    print_header(
        "Target", "Converged", "Means", "Slowest", "Sds", "Means' worth", "Smooth", "Indicator"
    )
    for name, (target, laws) in ({} if options.folders else EXACT).items():
        fits, converged = runs(target)
        means, sds = np.array([(law.mean(), law.std()) for law in laws]).T
        moments = moment_cells([fit.summary() for fit in fits], means, sds)
        print_row(name, converged, *moments, *estimate_cells(fits, laws))
    for folder in options.folders:
        fits, converged = runs(rf.from_stan(folder / "model.stan", folder / "data.json"))
        reference = json.loads((folder / "reference.json").read_text())
        print_row(folder.name, converged, *posterior_cells(fits, reference), "", "")


if __name__ == "__main__":
    main()
