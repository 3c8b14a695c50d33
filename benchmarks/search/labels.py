"""Whether each labelling of a Stan mixture gets its share.

A model is a folder with model.stan and data.json, and a parameter whose entries (or rows) the
labels exchange, as in benchmarks/posteriors/label_switching:mu. Every order of those entries must
be as likely as any other, unless the parameter is declared as ordered.
"""

import argparse
import math
import time
import warnings
from pathlib import Path

import numpy as np

import radonflow as rf
from benchmarks.search.judge import standardised


def order_counts(values):
    """How often each order of the components occurs, by their most telling value."""
    values = values.reshape(*values.shape[:2], -1)
    gaps = np.diff(np.sort(values, 1), axis=1).min(1).mean(0)
    return np.unique(values[..., gaps.argmax()].argsort(1), axis=0, return_counts=True)[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="FOLDER:PARAMETER")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--max-gradients", type=int)
    options = parser.parse_args()
    print("| Model | d | Seed | Status | Labellings | Worst share's error | Gradients | s |")
    print("|---" * 8 + "|")
    for model in options.models:
        folder, name = model.rsplit(":", 1)
        program = Path(folder, "model.stan")
        target = rf.from_stan(program, program.with_name("data.json"))
        is_ordered = any(
            "ordered" in line and f" {name};" in line for line in program.read_text().splitlines()
        )
        for seed in range(options.seeds):
            start = time.process_time()
            with warnings.catch_warnings(action="ignore"):
                fit = rf.sample(target, seed=seed, threads=1, max_gradients=options.max_gradients)
            n, components = fit.draws[name].shape[:2]
            counts = order_counts(fit.draws[name])
            orders = 1 if is_ordered else math.factorial(components)
            shares = np.pad(counts, (0, min(orders - len(counts), 1))) / n
            print(
                f"| {program.parent.name} | {target.dim} | {seed} | {fit.status} "
                f"| {len(counts)} of {orders} | {standardised(shares, 1 / orders, n):.1f} "
                f"| {fit.n_gradients:,} | {time.process_time() - start:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
