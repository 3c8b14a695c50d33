"""The default sampler beside CmdStan's NUTS, on a folder of posteriors.

Each posterior is a folder with model.stan, data.json and reference.json, as in
benchmarks/posteriors. Compilation is not timed on either side.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np

import radonflow as rf
from benchmarks.harness import duration, print_header, print_row
from benchmarks.worth import describe, squared_errors, worth


def run_radonflow(folder, seed):
    target = rf.from_stan(folder / "model.stan", folder / "data.json")
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=rf.ConvergenceWarning):
        fit = rf.sample(target, seed=seed, progress_bar=False)
    return fit.draws, fit.n_gradients, time.perf_counter() - start, fit.converged


def run_nuts(folder, seed, metric="diag_e"):
    from benchmarks import nuts

    program = folder / "model.stan"
    fit, seconds = nuts.run(program, seed + 1, metric=metric, save_warmup=True)
    gradients = fit.draws(inc_warmup=True)[:, :, fit.column_names.index("n_leapfrog__")].sum()
    if seconds < 5:  # writing the warm-up, which only the count needs, would weigh on its time
        seconds = nuts.run(program, seed + 1, metric=metric)[1]
    return fit.stan_variables(), gradients, seconds, not fit.divergences.any()


SAMPLERS = {
    "radonflow": run_radonflow,
    "nuts": run_nuts,
    "nuts-dense": lambda folder, seed: run_nuts(folder, seed, "dense_e"),
}


def errors_of(draws, variables):
    errors = []
    for name, reference in variables.items():
        values = draws[name].reshape(len(draws[name]), -1, order="F")
        errors.append(squared_errors(values[:, : len(reference["mean"])], reference))
    return np.concatenate(errors, axis=1)


def measure(folder, sampler, seeds):
    """Worth for means, variances and CDFs, then gradients and seconds."""
    reference = json.loads((folder / "reference.json").read_text())
    runs = [SAMPLERS[sampler](folder, seed) for seed in range(seeds)]
    draws, gradients, seconds, clean = zip(*runs, strict=True)
    worths = worth([errors_of(run, reference["variables"]) for run in draws])
    worths = np.minimum(worths, reference["effective_draws"] / 4)  # past which it cannot judge
    figures = np.array([*worths, np.mean(gradients), np.mean(seconds)])
    report(folder.name, sampler, figures, f"{sum(clean)} of {seeds}")
    return figures


def report(name, sampler, figures, clean=""):
    print_row(
        name, sampler, describe(figures[:3]), describe(figures[3:4]), duration(figures[4]), clean
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--samplers", nargs="+", choices=SAMPLERS, default=list(SAMPLERS))
    parser.add_argument("--only", nargs="+", help="names of posteriors")
    options = parser.parse_args()
    folders = [path.parent for path in sorted(options.folder.glob("*/model.stan"))]
    folders = [folder for folder in folders if folder.name in (options.only or [folder.name])]

    print_header("Posterior", "Sampler", "Worth", "Gradients", "Time", "Runs with no warning")
    figures = [
        [measure(folder, name, options.seeds) for name in options.samplers] for folder in folders
    ]
    for name, means in zip(options.samplers, np.exp(np.log(figures).mean(0)), strict=True):
        report("geometric mean", name, means)


if __name__ == "__main__":
    main()
