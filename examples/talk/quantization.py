"""The talk's comparison of quantizers on N(0, I/d). Every part scores the same points."""

from functools import cache, partial

import numpy as np
from report import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    RED,
    SKY,
    draw_curve,
    draw_points,
    draw_slope,
    panels,
    shared_legend,
    signed,
    with_error,
)

import radonflow as rf

DIMS = (2, 3, 4, 8)
KERNEL = rf.GaussianKernel(1.0)


def flow(method, steps):
    return lambda target, n, seed, share: rf.sample(
        target, method=method, init=target.draw(n, seed), steps=int(share * steps), seed=seed
    )


def svgd(bandwidth):
    return flow(rf.SVGD(kernel=rf.LaplaceKernel(bandwidth), step_size=0.2), 2000)


def descent(method, steps, **options):
    return lambda target, n, seed, share: rf.quantize(
        target, n, method, init=target.draw(n, seed), steps=int(share * steps), seed=seed, **options
    )


def greedy(method):
    return lambda target, n, seed, share: rf.quantize(target, n, method, kernel=KERNEL, seed=seed)


# Name: how to run it, and its line's colour and marker. `share` scales the number of steps.
TALK_METHODS = {
    "SVGD": (svgd(1.5), ORANGE, "o"),
    "Normalized SVGD": (flow(rf.NormalizedSVGD(alpha=0.9, step_size=0.02), 1500), RED, "s"),
    "MMD descent": (descent("mmd", 5000, kernel=KERNEL), BLUE, "o"),
    "KSD descent": (descent("ksd", 3000, kernel=KERNEL), SKY, "s"),
    "Herding": (greedy("herding"), GREEN, "^"),
    "Stein points": (greedy("stein-points"), PINK, "v"),
}
RADON_METHODS = {
    "Radon–Wasserstein": (flow(rf.RadonWasserstein(), 4000), BLACK, "D"),
    "Regularized R–W": (flow(rf.RegularizedRadonWasserstein(), 4000), BLACK, "x"),
    "Radon–Stein": (flow(rf.RadonStein(), 4000), BLACK, "+"),
    "Radon–Sobolev": (flow(rf.RadonSobolev(), 4000), BLACK, "*"),
}
METHODS = (
    TALK_METHODS
    | RADON_METHODS
    | {"Sliced W flow": (descent("sliced-wasserstein", 1000), BLACK, "x")}
)
DRAWN = [*TALK_METHODS, "Radon–Wasserstein"]

MEASURES = {
    "KSD": partial(rf.ksd, kernel=KERNEL),
    "MMD": partial(rf.mmd, kernel=KERNEL),
    "Energy": rf.energy_distance,
    "SW₂": rf.sliced_wasserstein,
}

# In the order of TALK_METHODS. The talk leaves the later cells of its last rows empty.
TALK_SLOPES = {
    (2, "KSD"): (-0.98, -0.94, -1.48, -1.46, -0.84, -0.77),
    (2, "MMD"): (-1.04, -1.00, -1.60, -1.54, -0.93, -0.77),
    (3, "KSD"): (-0.91, -0.81, -1.38, -1.44, -0.84, -0.78),
    (3, "MMD"): (-0.96, -0.91, -1.51, -1.49, -0.92, -0.75),
    (4, "KSD"): (-0.91, -0.81, -1.35, -1.39, -0.89),
    (4, "MMD"): (-0.94, -0.89, -1.46, -1.40, -0.95),
    (8, "KSD"): (-0.84, -0.80, -1.14, -1.16),
    (8, "MMD"): (-0.77, -0.90, -1.25, -1.13),
}
TALK_SLICED_SLOPES = {2: -0.71, 3: -0.64, 4: -0.61}


def gaussian(d):
    return rf.targets.gaussian(np.zeros(d), 1 / d)


@cache
def points(report, name, d, n, seed):
    file = report.cache and report.cache / f"{name} {d} {n} {seed} {report.quick}.npy"
    if file and file.exists():
        return np.load(file)
    found = METHODS[name][0](gaussian(d), n, seed, 0.1 if report.quick else 1).points
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, found)
    return found


@cache
def study(report, name, d, measure):
    sizes = (4, 8, 16, 32, 64, 128) if report.quick else (*(4 * 2**k for k in range(9)), 1600)
    method = partial(points, report, name, d)
    return rf.study(method, gaussian(d), measure, sizes, repeats=1 if report.quick else 3)


def draw_methods(axes, report, d, measure, names=DRAWN):
    draw_curve(
        axes, study(report, names[0], d, measure).random, color=GREY, label="Independent draws"
    )
    for name in names:
        _, colour, marker = METHODS[name]
        curve = study(report, name, d, measure).optimised
        draw_curve(axes, curve, color=colour, marker=marker, label=name)


def slopes(report):
    names, rows, errors, misses = [*TALK_METHODS, *RADON_METHODS], [], [], []
    for d in DIMS:
        for label, measure in MEASURES.items():
            curves = [study(report, name, d, measure).optimised for name in names]
            cells = [signed(curve.slope) for curve in curves]
            for k, theirs in enumerate(TALK_SLOPES.get((d, label), ())):
                cells[k] += f" ({signed(theirs)})"
                if curves[k].slope > theirs + 0.1:
                    misses.append(f"{names[k]} in {label} at d = {d}")
            random = study(report, names[0], d, measure).random
            rows.append([d, label, *cells, signed(random.slope)])
            errors += [curve.slope_error for curve in curves]
    report.table("slopes", ["d", "Measure", *names, "Independent"], rows)
    print(f"Standard errors: median {np.median(errors):.2f}, largest {max(errors):.2f}")
    print("Shallower than the talk's by more than 0.1:", "; ".join(misses) or "none")

    figure, grid = panels(2, len(DIMS), height=2.5, sharex=True, sharey="row")
    for row, label in zip(grid, ("KSD", "MMD"), strict=True):
        for axes, d in zip(row, DIMS, strict=True):
            draw_methods(axes, report, d, MEASURES[label])
            axes.set(title=f"$d = {d}$" if label == "KSD" else "", xlabel="$n$", ylabel=label)
            axes.label_outer()
    shared_legend(figure, grid[0, 0], 4)
    report.picture("slopes", figure)


def settings(report):
    """How far the slopes move with what the talk does not state, and with the number of steps."""
    variants = {
        **{f"SVGD, bandwidth {bandwidth}": (svgd(bandwidth), 1) for bandwidth in (1, 1.5, 3)},
        "SVGD, bandwidth 1.5, twice the steps": (svgd(1.5), 2),
        **{
            f"Normalized SVGD, α = {alpha}": (
                flow(rf.NormalizedSVGD(alpha=alpha, step_size=0.02), 1500),
                1,
            )
            for alpha in (0.5, 0.9)
        },
        "Normalized SVGD, α = 0.9, twice the steps": (METHODS["Normalized SVGD"][0], 2),
        **{
            f"MMD descent, {steps} steps": (descent("mmd", steps, kernel=KERNEL), 1)
            for steps in (300, 5000)
        },
    }
    sizes = (4, 8, 16) if report.quick else (4, 8, 16, 32, 64, 128, 256, 512)
    columns = [(d, label) for d in (2, 8) for label in ("KSD", "MMD")]
    rows = []
    for name, (run, share) in variants.items():
        runs = {d: cache(partial(run, gaussian(d), share=share)) for d in (2, 8)}
        found = (
            rf.study(runs[d], gaussian(d), MEASURES[label], sizes, repeats=1)
            for d, label in columns
        )
        rows.append([name, *(signed(each.optimised.slope) for each in found)])
    report.table("settings", ["Method", *(f"{label}, d = {d}" for d, label in columns)], rows)


def sliced(report):
    measure = partial(rf.sliced_wasserstein, p=1, n_directions=50)
    names, rows = [*DRAWN, "Sliced W flow"], []
    figure, grid = panels(1, 3, width=2.8, height=3.1, sharey=True)
    for axes, (d, theirs) in zip(grid, TALK_SLICED_SLOPES.items(), strict=True):
        curves = [study(report, name, d, measure).optimised for name in names]
        predicted = -1 / 2 - 1 / (2 * d)
        rows.append([d, signed(predicted), signed(theirs), *map(with_error, curves)])
        draw_methods(axes, report, d, measure)
        best = min(curves, key=lambda curve: curve.errors[-1].mean())
        draw_slope(axes, best, predicted, label="Slope $-1/2 - 1/(2d)$")
        axes.set(title=f"$d = {d}$", xlabel="$n$", ylabel="$SW_1$")
        axes.label_outer()
    report.table("sliced", ["d", "Predicted", "Talk", *names], rows)
    shared_legend(figure, grid[0], 5)
    report.picture("sliced", figure)


def states(report):
    n = 128 if report.quick else 1024
    found = {name: points(report, name, 2, n, 0) for name in DRAWN}
    figure, grid = panels(2, 4, sharex=True, sharey=True)
    reach = min(4.0, 1.05 * max(np.abs(x).max() for x in found.values()))
    draw_points(grid[0, 0], gaussian(2).draw(n), "Independent draws", reach, GREY)
    for axes, (name, x) in zip(grid.flat[1:], found.items(), strict=True):
        draw_points(axes, x, name, reach)
    report.picture("states", figure)


def evaluation(report):
    figure, grid = panels(1, 3, width=2.8, height=3.1, sharey=True)
    for axes, bandwidth in zip(grid, (1, 0.7, 0.3), strict=True):
        draw_methods(axes, report, 2, partial(rf.mmd, kernel=rf.GaussianKernel(bandwidth)))
        axes.set(title=f"Evaluated at bandwidth {bandwidth}", xlabel="$n$", ylabel="MMD")
        axes.label_outer()
    shared_legend(figure, grid[0], 4)
    report.picture("evaluation", figure)
