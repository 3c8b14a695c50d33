"""The defaults over many seeds: designs, tables and stated errors."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats

import radonflow as rf
from benchmarks.harness import draws, print_header, print_row, table

SEEDS = range(16)


def ishigami(a, b, c):
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


def borehole(radius, reach, upper, upper_head, lower, lower_head, length, conductivity):
    log = np.log(reach / radius)
    losses = 1 + 2 * length * upper / (log * radius**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (log * losses)


def wing_weight(area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint):
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    forces = fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49
    return 0.036 * area**0.758 * shape * forces + area * paint


def piston(mass, area, volume, spring, pressure, ambient, filling):
    force, gas = pressure * area + 19.62 * mass - spring * volume / area, pressure * volume
    filled = (
        area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * gas * ambient / filling) - force)
    )
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * gas * ambient / (filling * filled**2)))


def robot_arm(*inputs):
    return abs((inputs[4:] * np.exp(1j * np.cumsum(inputs[:4], axis=0))).sum(axis=0))


def cantilever(modulus, sideways, downward):
    return 5e5 / modulus * np.hypot(downward / 4, sideways / 16)


def short_column(strength, moment, force):
    return 1 - 4 * moment / (1125 * strength) - (force / (75 * strength)) ** 2


def circuit(first, second, feedback, collector, load, gain):
    base, total = 12 * second / (first + second), gain * (load + 9)
    return ((base + 0.74 + 0.74 * feedback / collector) * total + 11.35 * feedback) / (
        total + feedback
    )


def friedman(a, b, c, d, e):
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def sobol_g(*inputs):
    return np.prod([(abs(4 * x - 2) + j / 2) / (1 + j / 2) for j, x in enumerate(inputs)], axis=0)


def oscillator(mass, first, second, yielding, force, duration):
    stiffness = first + second
    return 3 * yielding - abs(
        2 * force / stiffness * np.sin(np.sqrt(stiffness / mass) * duration / 2)
    )


def box(lower, upper):
    return [stats.uniform(a, b - a) for a, b in zip(lower, upper, strict=True)]


SIMULATORS = {
    ishigami: box([-np.pi] * 3, [np.pi] * 3),
    borehole: box(
        [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855],
        [0.15, 5e4, 115600, 1110, 116, 820, 1680, 12045],
    ),
    wing_weight: box(
        [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025],
        [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08],
    ),
    piston: box([30, 0.005, 0.002, 1e3, 9e4, 290, 340], [60, 0.02, 0.01, 5e3, 11e4, 296, 360]),
    robot_arm: box([0] * 8, [2 * np.pi] * 4 + [1] * 4),
    cantilever: [stats.norm(2.9e7, 1.45e6), stats.norm(500, 100), stats.norm(1000, 100)],
    short_column: [stats.lognorm(0.1, scale=5), stats.norm(2000, 400), stats.norm(500, 100)],
    circuit: box([50, 25, 0.5, 1.2, 0.25, 50], [150, 70, 3, 2.5, 1.2, 300]),
    friedman: box([0] * 5, [1] * 5),
    sobol_g: box([0] * 6, [1] * 6),
    oscillator: list(map(stats.norm, [1, 1, 0.1, 0.5, 1, 1], [0.05, 0.1, 0.01, 0.05, 0.2, 0.2])),
}


def sobol_points(laws, n, seed):
    levels = stats.qmc.Sobol(len(laws), seed=seed, bits=50).random(n)
    return np.column_stack([law.ppf(u) for law, u in zip(laws, levels.T, strict=True)])


def error_of(simulator, truth, designs):
    return np.sqrt(np.mean([(simulator(*points.T).mean() - truth) ** 2 for points in designs]))


@table
def designs():
    sizes, leads, ratios = (32, 128, 512), [], []
    print_header(
        "Sobol's error over ours",
        *map(str, sizes),
        "Independent draws' over Sobol's, 512",
        "Error of 50 + 50 over that of 100",
    )
    for simulator, laws in SIMULATORS.items():
        values = simulator(*sobol_points(laws, 2**20, 0).T)
        error = partial(error_of, simulator, values.mean())
        for n in sizes:
            sobol = error(sobol_points(laws, n, seed) for seed in range(100))
            seeds = SEEDS if n < 512 else range(6)
            leads.append(sobol / error(rf.quantize(laws, n, seed=seed).points for seed in seeds))
        both = error(extended(rf.quantize, laws, seed) for seed in SEEDS)
        ratios.append(both / error(rf.quantize(laws, 100, seed=seed).points for seed in SEEDS))
        cells = *leads[-len(sizes) :], values.std() / np.sqrt(n) / sobol, ratios[-1]
        print_row(simulator.__name__.replace("_", " ").capitalize(), *(f"{c:.2g}" for c in cells))
    print(f"\nGeometric means: lead {stats.gmean(leads):.2g}, ratio {stats.gmean(ratios):.2g}")


def extended(compress, source, seed):
    return compress(source, 100, keep=compress(source, 50, seed=100 + seed), seed=seed).points


@table
def kept_points():
    print_header(
        "Error of 50 + 50 over that of 100",
        "Method",
        "Energy distance",
        "Smooth functions",
        "Indicators",
    )
    for dim in (2, 5, 20):
        x = draws(4000, dim)
        mean, sd = outputs(x).mean(axis=0), outputs(x).std(axis=0)
        for compress in (rf.thin, rf.quantize):
            squares = []
            for sets in (
                [extended(compress, x, seed) for seed in range(32)],
                [compress(x, 100, seed=seed).points for seed in range(32)],
            ):
                errors = [((outputs(points).mean(axis=0) - mean) / sd) ** 2 for points in sets]
                energy = np.mean([rf.energy_distance(points, x) ** 2 for points in sets[:8]])
                squares.append([energy, *np.mean(errors, axis=0)])
            ratios = np.sqrt(np.divide(*squares))
            cells = ratios[0], stats.gmean(ratios[1:5]), stats.gmean(ratios[5:])
            print_row(f"Normal, {dim}-d", f"`{compress.__name__}`", *(f"{c:.2f}" for c in cells))


@table
def category_counts():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(5000, 4)), columns=list("abcd"))
    frame["kind"] = rng.permutation(np.repeat(["rare", "usual", "common"], [500, 1500, 3000]))
    print_header("A category with a 10% share", "Fewest of 50 rows", "Most, over 100 seeds")
    for compress in (rf.thin, rf.quantize):
        kinds = [compress(frame, 50, seed=seed).to_frame()["kind"] for seed in range(100)]
        counts = [(kind == "rare").sum() for kind in kinds]
        print_row(f"`{compress.__name__}`", min(counts), max(counts))


@table
def weighted_thinning():
    x, n, seeds = draws(2000, 3), 50, 200
    tilt = np.exp(x[:, 0])
    weightings = {
        "Mild": tilt**0.5,
        "Skewed": tilt**2.5,
        "One row has half": np.r_[len(x) - 1, np.ones(len(x) - 1)],
        "Ten rows have 99%": np.where(np.arange(len(x)) < 10, 9.9, 1 / (len(x) - 10)),
    }
    print_header(
        f"Weights, {n} rows",
        "Heaviest × n",
        "Largest bias, in standard errors of independent draws",
        "Worth / n",
    )
    for name, weights in weightings.items():
        mean = np.average(outputs(x), 0, weights)
        sd = np.sqrt(np.average((outputs(x) - mean) ** 2, 0, weights) / n)
        runs = [rf.thin(x, n, weights=weights, seed=seed) for seed in range(seeds)]
        errors = ([np.average(outputs(run.points), 0, run.weights) for run in runs] - mean) / sd
        cells = (
            n * weights.max() / weights.sum(),
            abs(errors.mean(axis=0)).max(),
            1 / np.mean(errors**2),
        )
        print_row(name, *(f"{cell:.2g}" for cell in cells))


def outputs(x):
    """Four smooth functions, and then three indicators."""
    dim = x.shape[1]
    even, fading, squares = x.sum(axis=1) / dim**0.5, x @ 0.6 ** np.arange(dim), (x * x).sum(axis=1)
    smooth = np.exp(0.3 * fading), np.sin(fading) + x[:, 0] * x[:, 1], np.sqrt(1 + squares)
    return np.column_stack(
        [*smooth, special.expit(even), even > 0.5, x[:, 0] > 1, squares > 1.3 * dim]
    )


@table
def stated_errors():
    print_header(
        "`estimate`", "Method", "Least coverage", "Stated over real error, smooth functions"
    )
    for dim, n in [(3, 30), (3, 128), (8, 64), (8, 256), (30, 100)]:
        x = draws(4000, dim)
        for compress in (rf.thin, rf.quantize):
            runs = [compress(x, n, seed=seed) for seed in range(40)]
            values, stated = np.swapaxes([run.estimate(outputs(run.points)) for run in runs], 0, 1)
            errors = values - outputs(x).mean(axis=0)
            ratios = (np.median(stated, axis=0) / np.sqrt(np.mean(errors**2, axis=0)))[:4]
            print_row(
                f"{n} points in {dim}-d",
                f"`{compress.__name__}`",
                f"{(abs(errors) <= 2 * stated).mean(axis=0).min():.0%}",
                f"{ratios.min():.1f} to {ratios.max():.1f}",
            )
