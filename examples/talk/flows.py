"""The talk's experiments on single flows."""

import time

import numpy as np
from report import BLACK, BLUE, GREEN, GREY, ORANGE, RED, draw_points, panels, shared_legend

import radonflow as rf

NORMAL = rf.targets.gaussian([0, 0])


def particles(report):
    return 128 if report.quick else 1024


def gaussian(report):
    n, flow = particles(report), rf.RadonWasserstein(kernel=rf.LaplaceKernel(1.0), step_size=0.05)
    found = {
        "Independent draws": NORMAL.draw(n),
        "Energy distance descent": rf.quantize(NORMAL, n, "energy", steps=500).points,
        "Radon–Wasserstein flow": rf.sample(
            NORMAL, method=flow, init=NORMAL.draw(n), steps=20 * n
        ).points,
    }
    figure, grid = panels(1, 3, width=2.8, height=2.9, sharex=True, sharey=True)
    for axes, colour, (name, x) in zip(grid, (GREY, BLUE, BLUE), found.items(), strict=True):
        title = f"{name}\nenergy distance {rf.energy_distance(x, NORMAL):.4f}"
        draw_points(axes, x, title, 3.8, colour)
    report.picture("gaussian", figure)


def blob(report):
    """On N(0, 1), the Gaussian that minimises the blob energy has variance w − ε², where
    w² − w = ε². That is 1 − ε⁴ for a small bandwidth ε."""
    target, n = rf.targets.gaussian([0.0]), particles(report) // 2
    start = rf.quantize(target, n, "sliced-wasserstein").points
    bandwidths = np.array([0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9, 1.2, 1.5])
    variances = [
        rf.sample(
            target,
            method=rf.Blob(
                kernel=rf.GaussianKernel(bandwidth), step_size=min(0.1, bandwidth**2 / 2)
            ),
            init=start,
            steps=4000,
        ).points.var()
        for bandwidth in bandwidths
    ]

    def predicted(e):
        return np.maximum(0, (1 + np.sqrt(1 + 4 * e**2)) / 2 - e**2)

    rows = zip(bandwidths, variances, predicted(bandwidths), strict=True)
    report.table(
        "blob",
        ["Bandwidth", "Variance", "Predicted"],
        [(e, f"{a:.4f}", f"{b:.4f}") for e, a, b in rows],
    )
    figure, axes = panels(1, 1, width=4.2, height=2.8)
    fine = np.linspace(0, 1.55, 311)
    axes.plot(fine, predicted(fine), color=BLUE, label="Predicted, both terms")
    axes.plot(fine, np.maximum(0, 1 - fine**2), "--", color=GREY, label="Predicted, one term")
    axes.plot(bandwidths, variances, "o", color=BLACK, label=f"{n} particles")
    axes.set(xlabel=r"Bandwidth $\varepsilon$", ylabel="Variance on $N(0, 1)$")
    axes.legend(loc="lower left")
    report.picture("blob", figure)


def bandwidths(report):
    start, steps = NORMAL.draw(particles(report)), 5000 if report.quick else 50_000
    figure, grid = panels(2, 3, width=2.8, height=3.15, sharex=True, sharey=True)
    kernels = {"Gaussian": rf.GaussianKernel, "Laplace": rf.LaplaceKernel}
    for row, (name, kernel) in zip(grid, kernels.items(), strict=True):
        for axes, bandwidth in zip(row, (0.1, 0.3, 1), strict=True):
            method = rf.RadonWasserstein(kernel=kernel(bandwidth), step_size=0.03)
            x = rf.sample(NORMAL, method=method, init=start, steps=steps).points
            spread, error = x.var(axis=0).mean(), rf.energy_distance(x, NORMAL)
            figures = f"variance {spread:.3f}, energy distance {error:.4f}"
            draw_points(axes, x, f"{name} kernel, bandwidth {bandwidth}\n{figures}", 3.8)
    report.picture("bandwidths", figure)


def timed_path(target, method, x, seconds):
    """The points after ever more steps on one thread, with the processor time so far."""
    spent, steps = 0.0, 0
    while spent < seconds:
        more = 1 + steps // 4
        start = time.process_time()
        x = rf.sample(
            target, method=method, init=x, steps=more, seed=steps, threads=1, check_gradient=False
        ).points
        spent, steps = spent + time.process_time() - start, steps + more
        yield spent, x


def convergence(report):
    n, kernel = particles(report), rf.GaussianKernel(1.0)
    uniform = rf.targets.uniform_cube(2).draw(n)
    angles = 2 * np.pi * uniform[:, 1]
    disc = np.sqrt(uniform[:, :1]) * np.c_[np.cos(angles), np.sin(angles)]
    mixture = rf.targets.gaussian_mixture([[1, 0], [-1, 0]], 0.3)
    cases = {
        "From a disc to a Gaussian": (NORMAL, disc),
        "From a Gaussian at (0, 2) to a mixture": (mixture, NORMAL.draw(n) + np.array([0, 2])),
    }
    methods = {
        "SVGD, bandwidth 0.7": (rf.SVGD(kernel=rf.GaussianKernel(0.7), step_size=1.0), ORANGE),
        "Radon–Wasserstein, bandwidth 0.3": (
            rf.RadonWasserstein(kernel=rf.GaussianKernel(0.3), step_size=0.1),
            BLUE,
        ),
    }
    figure, grid = panels(2, 2, width=3.3, height=2.5, sharex=True)
    for row, (title, (target, start)) in zip(grid, cases.items(), strict=True):
        paths = {
            name: list(timed_path(target, method, start, 0.1 if report.quick else 3))
            for name, (method, _) in methods.items()
        }
        for axes, label, measure in zip(row, ("MMD", "KSD"), (rf.mmd, rf.ksd), strict=True):
            for name, path in paths.items():
                errors = [measure(x, target, kernel=kernel) for _, x in path]
                axes.loglog(
                    [spent for spent, _ in path], errors, color=methods[name][1], label=name
                )
            random = np.mean(
                [measure(target.draw(n, seed), target, kernel=kernel) for seed in range(20)]
            )
            axes.axhline(random, color=GREY, linestyle="--", label="Independent draws")
            axes.set(title=title, ylabel=label)
    for axes in grid[-1]:
        axes.set(xlabel="Processor time (s)")
    shared_legend(figure, grid[0, 0], 3)
    report.picture("convergence", figure)


def variance(report):
    n, dims = 256, (1, 4, 16, 64) if report.quick else (1, 2, 4, 8, 16, 32, 64, 128, 256)
    methods = {
        "Radon–Sobolev": (rf.RadonSobolev(), GREEN, "s"),
        "Radon–Wasserstein": (rf.RadonWasserstein(), BLUE, "o"),
        "Normalized SVGD": (rf.NormalizedSVGD(), RED, "v"),
        "SVGD": (rf.SVGD(), ORANGE, "^"),
    }
    figure, axes = panels(1, 1, width=4.2, height=2.8)
    axes.axhline(1, color=GREY, linestyle="--", linewidth=0.8)
    targets, rows = [rf.targets.gaussian(np.zeros(d)) for d in dims], []
    for name, (method, colour, marker) in methods.items():
        steps = 100 if report.quick else 1000
        found = [
            rf.sample(target, method=method, init=target.draw(n), steps=steps)
            .points.var(axis=0)
            .mean()
            for target in targets
        ]
        axes.plot(dims, found, color=colour, marker=marker, label=name)
        rows.append([name, *(f"{value:.2f}" for value in found)])
    report.table("variance", ["d", *map(str, dims)], rows)
    axes.set_xscale("log", base=2)
    axes.set_xticks(dims, map(str, dims))
    axes.set(xlabel="Dimension $d$", ylabel="Mean variance on $N(0, I)$", ylim=(0, 1.1))
    axes.legend(loc="lower left")
    report.picture("variance", figure)
