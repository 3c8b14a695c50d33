"""Simulates the data of benchmarks/posteriors, and finds reference values by long runs of NUTS.

A folder's reference.stan, if it has one, is the same posterior in a form that NUTS can sample.
Usage: python -m benchmarks.make_posteriors [NAME ...]
"""

import sys
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp

from benchmarks import nuts
from benchmarks.posterior_references import rounded, write_json
from benchmarks.worth import reference_from

FOLDER = Path(__file__).with_name("posteriors")
MOST_ENTRIES = 40  # of each variable, to keep the files small


def centred_schools(rng):
    # Rubin (1981), "Estimation in parallel randomized experiments".
    return {"J": 8, "y": [28, 8, -3, 7, -1, 1, 18, 12], "sigma": [15, 10, 16, 11, 9, 11, 10, 18]}


def horseshoe(rng):
    x = rng.normal(size=(40, 12))
    return {"N": 40, "P": 12, "x": x, "y": x[:, :3] @ [2, -1, 0.5] + rng.normal(size=40)}


def label_switching(rng):
    return {"N": 90, "y": rng.normal(rng.choice([-4, 0, 3], 90, p=[0.2, 0.5, 0.3]), 0.6)}


def hidden_markov(rng):
    states = np.cumsum(rng.random(120) < 0.12) % 2
    return {"N": 120, "y": rng.normal(2.0 * states - 1, 0.6 + 0.3 * states)}


def drug_ode(rng):
    time = np.arange(1, 11) * 0.7
    path = solve_ivp(lambda t, a: 6 * np.exp(-1.2 * t) - a / (0.8 + a), (0, 7), [0], t_eval=time)
    return {"N": 10, "time": time, "y": rng.normal(path.y[0], 0.15)}


def volatility(rng):
    h = np.zeros(1000)
    for t in range(1, 1000):
        h[t] = 0.95 * h[t - 1] + 0.25 * rng.normal()
    return {"N": 1000, "y": rng.normal(0, np.exp(h / 2))}


def centred_groups(rng):
    return {"N": 1200, "y": rng.poisson(np.exp(1 + 0.5 * rng.normal(size=1200)))}


def make(folder):
    data = globals()[folder.name](np.random.default_rng(0))
    write_json(folder / "data.json", {name: rounded(values) for name, values in data.items()})
    program = max(folder.glob("*.stan"), key=lambda path: path.stem == "reference")
    draws = 8000 if data.get("N", 0) >= 1000 else 30_000
    care = 0.999 if folder.name == "horseshoe" else 0.9
    start = {"centre_": [-4, 0, 3]} if folder.name == "label_switching" else 1
    fit = nuts.run(program, seed=1, iter_sampling=draws, adapt_delta=care, inits=start)

    variables, errors = {}, []
    for name, values in fit.stan_variables().items():
        if name.endswith("_"):
            continue
        values = values.reshape(len(values), -1, order="F")[:, :MOST_ENTRIES]
        variables[name] = {key: rounded(entry) for key, entry in reference_from(values).items()}
        errors.extend(values.reshape(40, -1, values.shape[1]).mean(1).var(0) / values.var(0) / 39)
    effective = round(1 / np.mean(errors))
    write_json(folder / "reference.json", {"effective_draws": effective, "variables": variables})
    print(folder.name, effective, "effective draws;", sum(fit.divergences), "divergences")


if __name__ == "__main__":
    for name in sys.argv[1:] or sorted(path.name for path in FOLDER.iterdir()):
        make(FOLDER / name)
