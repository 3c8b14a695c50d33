"""Counts the runs that are converged and wrong on a battery of exact targets, and checks log Z."""

import argparse
import fnmatch
import time

import numpy as np

from benchmarks.search.cases import CASES
from benchmarks.search.judge import outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="cases, such as 'decay*'")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    print("| Target | d | Converged | Wrong | Worst error | Gradients | s | log Z error | Stated |")
    print("|---" * 9 + "|")
    runs, covered, close = [], [], []
    for name, make in CASES.items():
        if not any(fnmatch.fnmatch(name, pattern) for pattern in options.patterns):
            continue
        case, start = make(), time.process_time()
        found = list(outcomes(case, range(options.seeds), evidence=True, threads=1))
        seconds = (time.process_time() - start) / options.seeds
        sound = [run for run in found if run.fit.converged]
        given = [run.fit.log_evidence for run in sound if run.fit.log_evidence]
        errors, stated = np.reshape(given, (-1, 2)).T - [[case.log_integral], [0]]
        evidence = f"{np.sqrt(np.mean(errors**2)):.4f} | {stated.mean():.4f}" if given else "|"
        print(
            f"| {name} | {case.target.dim} | {len(sound)} | {sum(run.is_wrong for run in found)} "
            f"| {max((run.error for run in sound), default=np.nan):.1f} "
            f"| {np.median([run.fit.n_gradients for run in found]):,.0f} | {seconds:.2f} "
            f"| {evidence} |",
            flush=True,
        )
        runs += [(run.fit.converged, run.is_wrong) for run in found]
        covered += list(abs(errors) < 2 * stated + 1e-4)  # the quadratures' own error
        close += list(abs(errors) < 0.02)
    converged, wrong = np.sum(runs, 0)
    print(f"\nOf {len(runs)} runs, {converged} converged, and {wrong} of those are wrong.")
    print(f"{len(close)} gave log Z: {sum(close)} within 0.02, {sum(covered)} within two errors.")


if __name__ == "__main__":
    main()
