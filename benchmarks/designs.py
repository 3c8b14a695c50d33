"""The defaults over many seeds: the joint law, designs and errors."""

from functools import partial

import numpy as np
from scipy import special, stats

import radonflow as rf
from benchmarks.harness import print_header, print_row, table

SEEDS = range(16)
LEVELS = [0.1, 0.5, 0.8, 0.95]


def draws_of(shape, dim):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(20_000, dim))
    if shape == "Normal":
        return z
    if shape == "Gamma":
        return rng.gamma(2, size=z.shape)
    if shape == "Correlated log-normal":
        return np.exp(0.7 * z + 0.7 * rng.normal(size=(len(z), 1)))
    if shape == "Rare flags":
        return np.c_[z[:, :4], z[:, 4:] > 2.576]
    return {"Banana": rf.targets.banana, "Funnel": rf.targets.funnel}[shape](dim).draw(len(z))


def families_of(x):
    """A function of points that gives each family's values. Most are of the normal scores."""
    rng, ascending, limits = np.random.default_rng(1), np.sort(x, axis=0), {}
    directions = rng.normal(size=(x.shape[1], 16))
    i, j = (axis[:100] for axis in np.triu_indices(x.shape[1], 1))
    mean, sd = x.mean(axis=0), x.std(axis=0)

    def beyond(name, values, levels=LEVELS):
        cuts = limits.setdefault(name, np.quantile(values, levels, axis=0))
        return np.column_stack([values > cut for cut in cuts])

    def families(points):
        ranks = [
            np.searchsorted(column, values) + np.searchsorted(column, values, "right")
            for column, values in zip(ascending.T, points.T, strict=True)
        ]
        u = np.clip(np.transpose(ranks), 1, 2 * len(x) - 1) / (2 * len(x))
        s, z = special.ndtri(u), ((points - mean) / sd)[:, :30]
        return {
            "Products": s[:, i] * s[:, j],
            "Rank correlations": (u[:, i] - 0.5) * (u[:, j] - 0.5),
            "Oblique CDFs": beyond("oblique", s @ directions),
            "Largest coordinate": beyond("largest", abs(s).max(axis=1)),
            "Radius": beyond("radius", (s * s).sum(axis=1)),
            "Any rare event": beyond("rare", s.max(axis=1), [0.8, 0.97, 0.99]),
            "3rd and 4th moments": np.c_[z**3, z**4],
        }

    return families


def worth_and_bias(errors):
    """`errors` has a row for each seed, in standard errors of independent draws."""
    if errors.size == 0:
        return ""
    squared_bias = np.mean(errors.mean(axis=0) ** 2 - errors.var(axis=0, ddof=1) / len(errors))
    return f"{1 / np.mean(errors**2):.3g} ({np.sqrt(max(squared_bias, 0)):.2f})"


def worths_of(runs, whole, n):
    return [
        worth_and_bias(
            np.array([(run[name].mean(axis=0) - mean)[sd > 0] for run in runs])
            * (np.sqrt(n) / sd[sd > 0])
        )
        for name, (mean, sd) in whole.items()
    ]


@table
def joint_law():
    cases = [
        ("Normal", 1, 32),
        ("Normal", 5, 1024),
        ("Normal", 30, 1024),
        ("Normal", 100, 64),
        ("Normal", 1000, 32),
        ("Banana", 10, 256),
        ("Funnel", 10, 256),
        ("Gamma", 5, 128),
        ("Correlated log-normal", 5, 128),
        ("Rare flags", 44, 64),
    ]
    for number, (shape, dim, n) in enumerate(cases):
        x = draws_of(shape, dim)
        families = families_of(x)
        whole = {name: (v.mean(axis=0), v.std(axis=0)) for name, v in families(x).items()}
        if number == 0:
            print_header("Worth / n (bias in standard errors)", "n", "Method", *whole)
        for compress in (rf.thin, rf.quantize):
            runs = [families(compress(x, n, seed=seed).points) for seed in SEEDS]
            cells = worths_of(runs, whole, n)
            print_row(f"{shape}, {dim}-d", str(n), f"`{compress.__name__}`", *cells)


@table
def joint_law_of_sample():
    cases = [
        ("Normal", 5, 1024),
        ("Normal", 30, 1024),
        ("Normal", 100, 64),
        ("Banana", 10, 1024),
        ("Funnel", 10, 1024),
        ("Student t, df = 5", 10, 1024),
    ]
    makers = {
        "Normal": lambda dim: rf.targets.gaussian(np.zeros(dim)),
        "Banana": rf.targets.banana,
        "Funnel": rf.targets.funnel,
        "Student t, df = 5": lambda dim: rf.targets.student_t(dim, 5),
    }
    for number, (shape, dim, n) in enumerate(cases):
        target = makers[shape](dim)
        x = target.draw(100 * n, seed=len(SEEDS))  # so no worth can show as much over 100 n
        families = families_of(x)
        whole = {name: (v.mean(axis=0), v.std(axis=0)) for name, v in families(x).items()}
        if number == 0:
            print_header("Worth / n (bias in standard errors)", "n", "Kept the flow", *whole)
        fits = [rf.sample(target, n, seed=seed) for seed in SEEDS]
        kept = sum(fit.method == "radon-sobolev" for fit in fits)
        cells = worths_of([families(fit.points) for fit in fits], whole, n)
        print_row(f"{shape}, {dim}-d", str(n), f"{kept} of {len(fits)}", *cells)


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
}


def sobol_points(laws, n, seed):
    levels = stats.qmc.Sobol(len(laws), seed=seed, bits=50).random(n)
    return np.column_stack([law.ppf(u) for law, u in zip(laws, levels.T, strict=True)])


def error_of(simulator, truth, designs):
    return np.sqrt(np.mean([(simulator(*points.T).mean() - truth) ** 2 for points in designs]))


@table
def designs():
    sizes, leads = (32, 128, 512), []
    print_header("Sobol's error over ours", *map(str, sizes), "Error of 50 + 50 over that of 100")
    for simulator, laws in SIMULATORS.items():
        error = partial(error_of, simulator, simulator(*sobol_points(laws, 2**21, 0).T).mean())
        for n in sizes:
            ours = error(rf.quantize(laws, n, seed=seed).points for seed in SEEDS)
            leads.append(error(sobol_points(laws, n, seed) for seed in range(100)) / ours)
        halves = [rf.quantize(laws, 50, seed=100 + seed) for seed in SEEDS]
        both = error(rf.quantize(laws, 100, keep=halves[seed], seed=seed).points for seed in SEEDS)
        fresh = error(rf.quantize(laws, 100, seed=seed).points for seed in SEEDS)
        cells = [f"{ratio:.2g}" for ratio in (*leads[-len(sizes) :], both / fresh)]
        print_row(simulator.__name__.replace("_", " ").capitalize(), *cells)
    print(f"\nGeometric mean of the leads: {stats.gmean(leads):.2g}")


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
        x = draws_of("Normal", dim)[:4000]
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
