"""log Z of targets with one mode, in up to 100 dimensions, against its closed form."""

import argparse
import fnmatch
import time
import warnings
from functools import partial

import numpy as np
from scipy import special, stats

import radonflow as rf
from benchmarks.search.families import funnel


def log_gammas(dim, shape, mixing=None):
    """Skewed coordinates y = x · mixing."""
    mixing = np.eye(dim) if mixing is None else mixing(dim)

    def fn(x):
        y = np.minimum(x @ mixing, 300)
        return (shape * y - np.exp(y)).sum(1), (shape - np.exp(y)) @ mixing.T

    return rf.Target(fn, dim), dim * special.gammaln(shape) - np.linalg.slogdet(mixing)[1]


def autoregression(dim):
    return np.eye(dim) - 0.7 * np.eye(dim, k=1)


def rotation(dim):
    return stats.ortho_group.rvs(dim, random_state=0)


def students(dim, freedom, blocks):
    """So many independent multivariate Student t's."""
    size = dim // blocks

    def fn(x):
        squares = (x * x).reshape(len(x), blocks, size).sum(2)
        score = -(freedom + size) * x / np.repeat(freedom + squares, size, 1)
        return -(freedom + size) / 2 * np.log1p(squares / freedom).sum(1), score

    top = stats.multivariate_t(np.zeros(size), df=freedom).logpdf(np.zeros(size))
    return rf.Target(fn, dim), -blocks * top


def exact_funnel(dim):
    case = funnel(dim)
    return case.target, case.log_integral


def regression(dim):
    """Conjugate, with log σ² first, and twice as many observations as coefficients."""
    rng = np.random.default_rng(0)
    design = rng.standard_normal((2 * dim, dim - 1))
    y = design @ rng.standard_normal(dim - 1) + rng.standard_normal(2 * dim)
    power = 2 + (3 * dim - 1) / 2

    def fn(x):
        precision, beta = np.exp(-np.maximum(x[:, :1], -300)), x[:, 1:]
        error = y - beta @ design.T
        rate = 2 + ((error**2).sum(1, keepdims=True) + (beta**2).sum(1, keepdims=True)) / 2
        score = np.hstack([rate * precision - power, precision * (error @ design - beta)])
        return -(power * x[:, :1] + rate * precision)[:, 0], score

    marginal = stats.multivariate_t(shape=np.eye(2 * dim) + design @ design.T, df=4).logpdf(y)
    return rf.Target(fn, dim), marginal + (power - 2) * np.log(2 * np.pi) - np.log(4)


def dirichlet(dim, count):
    """On the log ratios to its last share."""

    def fn(x):
        logs = special.log_softmax(np.pad(x, [(0, 0), (0, 1)]), 1)
        return count * logs.sum(1), count * (1 - (dim + 1) * np.exp(logs[:, :-1]))

    return rf.Target(fn, dim), (dim + 1) * special.gammaln(count) - special.gammaln(
        (dim + 1) * count
    )


FAMILIES = {
    "log_gammas": partial(log_gammas, shape=1),
    "skewed_series": partial(log_gammas, shape=2, mixing=autoregression),
    "turned_log_gammas": partial(log_gammas, shape=5, mixing=rotation),
    "students": lambda dim: students(dim, 4, dim),
    "joint_student": partial(students, freedom=4, blocks=1),
    "funnel": exact_funnel,
    "regression": regression,
    "dirichlet": partial(dirichlet, count=2),
}
CASES = {f"{name}_{d}": partial(make, d) for name, make in FAMILIES.items() for d in (30, 100)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="cases, such as '*_30'")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    print("| Target | Gave it | Error | Worst | Stated | Covered | Gradients | More | s |")
    print("|---" * 9 + "|")
    for name, make in CASES.items():
        if not any(fnmatch.fnmatch(name, pattern) for pattern in options.patterns):
            continue
        (target, exact), start = make(), time.process_time()
        with warnings.catch_warnings(action="ignore"):
            run = partial(rf.sample, target, threads=1)
            fits = [run(seed=seed, evidence=True) for seed in range(options.seeds)]
            seconds = (time.process_time() - start) / options.seeds
            plain = run(seed=0).n_gradients
        given = [fit.log_evidence for fit in fits if fit.log_evidence]
        errors, stated = np.reshape(given or [np.nan] * 2, (-1, 2)).T - [[exact], [0]]
        print(
            f"| {name} | {len(given)} | {np.sqrt(np.mean(errors**2)):.4f} "
            f"| {abs(errors).max():.4f} | {stated.mean():.4f} | {(abs(errors) < 2 * stated).sum()} "
            f"| {plain:,} | {fits[0].n_gradients / plain - 1:.0%} | {seconds:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
