"""What the defaults' points are worth for functions of the joint law, over many seeds.

docs/benchmarks.md explains the cells.
"""

import argparse
import time
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import numpy as np
from scipy import special

import radonflow as rf
from benchmarks.harness import print_header, print_row
from benchmarks.posterior_samplers import target_of

LEVELS = [0.1, 0.5, 0.8, 0.95]
FAMILIES = [
    "Products",
    "Rank correlations",
    "Oblique CDFs",
    "Largest coordinate",
    "Radius",
    "Any rare event",
    "3rd and 4th moments",
]
GAUSSIANS = [(1, 32), (2, 4096), (5, 1024), (10, 32), (30, 1024), (100, 64), (200, 512), (1000, 32)]
OF_TARGETS = [
    *(("Normal", dim, n) for dim, n in GAUSSIANS),
    *((shape, 10, n) for shape in ("Banana", "Funnel", "Student t(5)") for n in (64, 1024)),
    ("Log-gamma", 16, 1024),
    ("Undeclared cube", 5, 1024),
    ("Three modes", 5, 1024),
]
OF_DRAWS = [
    *(("Normal", dim, n) for dim, n in GAUSSIANS if dim != 200),
    *((shape, 10, 256) for shape in ("Banana", "Funnel", "Student t(5)")),
    ("Gamma", 5, 128),
    ("Correlated log-normal", 5, 128),
    ("Rare flags", 44, 64),
]
TARGETS = {
    "Normal": lambda dim: rf.targets.gaussian(np.zeros(dim)),
    "Banana": rf.targets.banana,
    "Funnel": rf.targets.funnel,
    "Student t(5)": lambda dim: rf.targets.student_t(dim, 5),
    "Log-gamma": lambda dim: rf.Target(
        lambda x: ((2 * x - np.exp(x)).sum(axis=1), 2 - np.exp(x)), dim
    ),
    "Undeclared cube": lambda dim: rf.Target(rf.targets.uniform_cube(dim), dim),
    "Three modes": lambda dim: rf.targets.gaussian_mixture(10 * np.eye(3, dim), 1.0, [5, 3, 2]),
}


def draws_of(shape, dim, count, seed=9999):
    rng, size = np.random.default_rng(seed), (count, dim)
    makers = {
        "Gamma": lambda: rng.gamma(2, size=size),
        "Log-gamma": lambda: np.log(rng.gamma(2, size=size)),
        "Undeclared cube": lambda: rng.random(size),
        "Correlated log-normal": lambda: np.exp(
            0.7 * rng.normal(size=size) + 0.7 * rng.normal(size=(count, 1))
        ),
        "Rare flags": lambda: np.c_[rng.normal(size=(count, 4)), rng.random(size)[:, 4:] < 0.005],
    }
    return makers[shape]() if shape in makers else TARGETS[shape](dim).draw(count, seed=seed)


class Judge:
    """Scores points against many draws. Most families are functions of the normal scores."""

    def __init__(self, x, is_standard_normal=False, draw=None):
        self.draw = draw or (lambda count, seed: np.random.default_rng(seed).choice(x, count))
        self.directions = np.random.default_rng(1).normal(size=(x.shape[1], 16))
        self.mean, self.sd, self.cuts = x.mean(axis=0), x.std(axis=0), {}
        self.ascending = None if is_standard_normal else np.sort(x.T.copy())
        self.moments = [(values.mean(axis=0), values.std(axis=0)) for values in self.families(x)]

    def levels(self, points):
        if self.ascending is None:
            return special.ndtr(points)
        levels, count = np.empty(points.T.shape), self.ascending.shape[1]
        for own, column, values in zip(levels, self.ascending, points.T, strict=True):
            order = values.argsort()
            own[order] = sum(column.searchsorted(values[order], side) for side in ("left", "right"))
        return np.clip(levels.T, 1, 2 * count - 1) / (2 * count)

    def beyond(self, name, values, levels=LEVELS):
        if name not in self.cuts:
            self.cuts[name] = np.quantile(values, levels, axis=0)
        return np.column_stack([values > cut for cut in self.cuts[name]])

    def families(self, points):
        u, z = self.levels(points), ((points - self.mean) / self.sd)[:, :30]
        s = points if self.ascending is None else special.ndtri(u)
        i, j = (axis[:100] for axis in np.triu_indices(min(points.shape[1], 101), 1))
        return [
            s[:, i] * s[:, j],
            (u[:, i] - 0.5) * (u[:, j] - 0.5),
            self.beyond("oblique", s @ self.directions),
            self.beyond("largest", abs(s).max(axis=1)),
            self.beyond("radius", (s * s).sum(axis=1)),
            self.beyond("rare", s.max(axis=1), [0.8, 0.97, 0.99]),
            np.c_[z * z * z, (z * z) ** 2],
        ]

    def errors(self, sets):
        """For each family a row for each set, in standard errors of as many independent draws."""
        means = zip(*([v.mean(axis=0) for v in self.families(x)] for x in sets), strict=True)
        return [
            (np.array(found) - mean)[:, sd > 0] / sd[sd > 0] * len(sets[0]) ** 0.5
            for found, (mean, sd) in zip(means, self.moments, strict=True)
        ]

    def cells(self, sets):
        cells, plain = [], None
        for family, errors in enumerate(self.errors(sets)):
            if errors.size == 0:
                cells.append("")
                continue
            bias = np.mean(errors.mean(axis=0) ** 2 - errors.var(axis=0, ddof=1) / len(sets))
            square = np.mean(errors**2)
            cells.append(f"{1 / square:.3g} ({np.sqrt(max(bias, 0)):.2f})")
            if square > 1:
                plain = plain or self.errors([self.draw(len(sets[0]), s) for s in range(1000)])
                squares = (plain[family] ** 2).mean(axis=1)
                batches = np.random.default_rng(2).choice(squares, (10_000, len(sets)))
                cells[-1] += f", p = {np.mean(batches.mean(axis=1) >= square):.2f}"
        return cells


def show_sampling(name, target, n, judge, options):
    for method, steps in [("`sample`", None), ("rows", 0)][: 1 + options.rows]:
        start = time.process_time()
        fits = [rf.sample(target, n, seed=s, steps=steps, threads=1) for s in range(options.seeds)]
        each = f"{1000 * (time.process_time() - start) / len(fits):.0f} ms"
        kept = f"{sum(fit.method == 'radon-sobolev' for fit in fits)} of {len(fits)}"
        print_row(name, n, method, kept, each, *judge.cells([fit.points for fit in fits]))


def show_compressing(name, x, n, options):
    judge = Judge(x)
    for compress in (rf.thin, rf.quantize):
        start = time.process_time()
        sets = [compress(x, n, seed=seed, threads=1).points for seed in range(options.seeds)]
        each = f"{1000 * (time.process_time() - start) / len(sets):.0f} ms"
        print_row(name, n, f"`{compress.__name__}`", "", each, *judge.cells(sets))


def show_target(shape, dim, n, name, options):
    x = draws_of(shape, dim, min(max(100 * n, 100_000), 20_000_000 // dim))
    judge = Judge(x, shape == "Normal", partial(draws_of, shape, dim))
    show_sampling(name, TARGETS[shape](dim), n, judge, options)


def show_draws(shape, dim, n, name, options):
    show_compressing(name, draws_of(shape, dim, 20_000), n, options)


def show_posterior(folder, options):
    """Against a run with 64 times the particles, which would not show a bias of the chains."""
    target = target_of(folder)
    judge = Judge(rf.sample(target, 64 * 1024, seed=999).points)
    show_sampling(f"{folder.name}, {target.dim}-d", target, 1024, judge, options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("posteriors", nargs="*", type=Path, help="folders with model.stan and data.json, instead")
    add("--only", nargs="+", default=["*"], help="patterns such as 'sample Funnel*' or '* 1024'")
    add("--seeds", type=int, default=16)
    add("--rows", action="store_true", help="also the warm-up's rows, which the flow should beat")
    options = parser.parse_args()
    print_header("Worth / n (bias)", "n", "Method", "Kept the flow", "CPU time", *FAMILIES)
    for folder in options.posteriors:
        show_posterior(folder, options)
    for kind, show, cases in (("sample", show_target, OF_TARGETS), ("thin", show_draws, OF_DRAWS)):
        for shape, dim, n in [] if options.posteriors else cases:
            name = f"{shape}, {dim}-d"
            if any(map(partial(fnmatch, f"{kind} {name} {n}"), options.only)):
                show(shape, dim, n, name, options)


if __name__ == "__main__":
    main()
