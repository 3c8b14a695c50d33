"""python -m benchmarks.likelihoods [names] [--stan FOLDER ...] [--peers nautilus ...]"""

import argparse
import json
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import radonflow as rf
from benchmarks.likelihoods.peers import PEERS, Counted, measure
from benchmarks.likelihoods.problems import HELD_OUT, PROBLEMS, stan_model

# A run is wrong if one parameter's CDF has a smaller effective size, or log Z is further off.
LEAST_ESS, GREATEST_ERROR = 150, 0.1
COLUMNS = ["problem", "sampler", "converged", "right", "evaluations", "cpu_seconds", "ess"]


def run_ours(problem, seed):
    true_log_z = problem.truth[1]
    counted = Counted(problem)
    target = rf.from_likelihood(counted, problem.prior, batched=True)
    with warnings.catch_warnings(action="ignore", category=rf.ConvergenceWarning):
        fit = rf.sample(target, seed=seed, evidence=True, threads=1)
    seconds = counted.own_seconds
    errors = problem.cdf_errors(np.column_stack(list(fit.draws.values())))
    off = abs(fit.log_evidence.value - true_log_z) if fit.log_evidence else 0.0
    is_right = errors.max() < 1 / LEAST_ESS and off < GREATEST_ERROR
    return fit.status == "converged", is_right, counted.calls, seconds, errors.mean(), off


def our_row(problem, seeds):
    runs = np.array([run_ours(problem, seed) for seed in seeds])
    converged, right, calls, seconds, error, _ = runs.mean(axis=0)
    row = dict(zip(COLUMNS[2:], (converged, right, round(calls), seconds, 1 / error), strict=True))
    return row | {"wrong": (runs[:, 0] > runs[:, 1]).sum(), "log_z_error": runs[:, -1].max()}


def peer_row(peer, name, problem, arguments, most_calls):
    """Peers take minutes, so their results are kept."""
    path = arguments.cache / f"{name}-{peer}.json"
    if peer in arguments.peers and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure(peer, problem, arguments.seconds, most_calls)))
    if not path.exists():
        return None
    found = json.loads(path.read_text())
    row = {"converged": float(found["reached"]), "evaluations": found["calls"]}
    last = found["answers"][-1] if found["answers"] else {}
    return row | {"cpu_seconds": found["seconds"], "ess": last.get("worth")}


def shown(row):
    if row is None:
        return ""
    bound = "" if row["converged"] else "> "
    return f"{bound}{row['evaluations']:,} ({row['cpu_seconds']:.1f} s)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="problems, or held-out; by default the others")
    parser.add_argument("--stan", nargs="*", type=Path, default=[], help="model.stan, data.json")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=[], help="those to run")
    parser.add_argument("--seconds", type=float, default=600, help="of CPU for each peer's run")
    parser.add_argument("--race", action="store_true", help="stop a peer that another has beaten")
    parser.add_argument("--cache", type=Path, default=Path("build/likelihood-peers"))
    parser.add_argument("--csv", type=Path, help="a file for the rows")
    arguments = parser.parse_args()
    names = HELD_OUT if arguments.names == ["held-out"] else arguments.names
    makers = {name: (PROBLEMS | HELD_OUT)[name] for name in names}
    makers |= {folder.name: partial(stan_model, folder) for folder in arguments.stan}
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)

    print("| Problem | Converged | Wrong | ESS | Worst log Z error | radonflow", *PEERS, sep=" | ")
    table, ratios = [], []
    for name, make in (makers or PROBLEMS).items():
        problem = make()
        rows, best = {}, np.inf
        for peer in PEERS:
            rows[peer] = row = peer_row(peer, name, problem, arguments, best)
            if arguments.race and row and row["converged"]:
                best = min(best, row["evaluations"])
        cells = []
        if seeds:
            ours = our_row(problem, seeds)
            cells = [f"{ours['converged']:.0%}", ours["wrong"], f"{ours['ess']:,.0f}"]
            cells += [f"{ours['log_z_error']:.3f}"]
            if all(rows.values()):
                ratios.append(
                    ours["evaluations"] / min(row["evaluations"] for row in rows.values())
                )
            rows = {"radonflow": ours} | rows
        print(f"| {name}", *cells, *map(shown, rows.values()), sep=" | ", flush=True)
        table += [row | {"problem": name, "sampler": key} for key, row in rows.items() if row]
    if ratios:
        mean = np.exp(np.mean(np.log(ratios)))
        print(
            f"Calls over the best peer's, or its lower bound: {mean:.2f} on {len(ratios)} problems"
        )
    if arguments.csv:
        frame = pd.DataFrame(table, columns=COLUMNS)
        frame.insert(0, "group", "gradient-free")
        frame.to_csv(arguments.csv, index=False, float_format="%.4g")


main()
