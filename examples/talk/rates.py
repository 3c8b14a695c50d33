"""The rates of independent and of optimised points on the unit cube, beside the theory's."""

from functools import partial

import numpy as np
from report import BLUE, GREEN, GREY, ORANGE, draw_curve, panels, shared_legend, signed, with_error

import radonflow as rf

KERNEL = rf.GaussianKernel(0.25)
COLOURS = {1: GREY, 2: BLUE, 3: ORANGE, 4: GREEN}


def midpoints(d, count):
    """About `count` centres of equal cells, which stand in for the cube."""
    side = round(count ** (1 / d))
    return (np.indices((side,) * d).reshape(d, -1).T + 0.5) / side


def lloyd(d, n, seed):
    """Lowers W₂ by moving each point to the centre of the mass that it receives."""
    x, cube = rf.targets.uniform_cube(d).draw(n, seed), midpoints(d, 16 * n)
    for _ in range(10):
        plan = rf.optimal_transport(x, cube)
        x = np.zeros_like(x)
        np.add.at(x, plan.sources, n * plan.masses[:, None] * cube[plan.destinations])
    return x


def rates(report):
    sizes = (8, 16, 32) if report.quick else (8, 16, 32, 64, 128, 256)
    repeats, rows = 2 if report.quick else 5, []
    figure, grid = panels(1, 3, width=2.8, height=3.1)
    grid[1].sharey(grid[0])
    for d, colour in COLOURS.items():
        cube, cells = rf.targets.uniform_cube(d), midpoints(d, 1000 if report.quick else 10_000)
        study = partial(rf.study, sizes=sizes, repeats=repeats)
        exact = study(partial(lloyd, d), cube, lambda x, _, y=cells: rf.wasserstein(x, y))
        sliced = study(
            cube.draw,
            cube,
            lambda x, _, y=cells: rf.sliced_wasserstein(x, y, n_directions=64),
            repeats=4 * repeats,
        )
        mmd = study(
            lambda n, seed, cube=cube: rf.quantize(
                cube, n, "mmd", kernel=KERNEL, steps=300, seed=seed
            ),
            cube,
            partial(rf.mmd, kernel=KERNEL),
        )
        random_rate = {1: "−0.50", 2: "−0.50, times √log n"}.get(d, signed(-1 / d))
        rows.append(
            [
                d,
                f"{with_error(exact.random)} ({random_rate})",
                f"{with_error(sliced.random)} (−0.50)",
                f"{with_error(mmd.random)} (−0.50)",
                f"{with_error(exact.optimised)} ({signed(-1 / d)})",
                f"{with_error(mmd.optimised)} (−1 or steeper)",
            ]
        )
        for axes, found in zip(grid, (exact, sliced, mmd), strict=True):
            draw_curve(
                axes,
                found.random,
                color=colour,
                linestyle="--",
                markerfacecolor="white",
                label=f"Independent, $d = {d}$",
            )
            if found is not sliced:
                draw_curve(axes, found.optimised, color=colour, label=f"Optimised, $d = {d}$")
    header = ["d", "Random W₂", "Random SW₂", "Random MMD", "Optimised W₂", "Optimised MMD"]
    report.table("rates", header, rows)
    for axes, name in zip(grid, ("$W_2$", "$SW_2$", "MMD"), strict=True):
        axes.set(xlabel="$n$", ylabel=name)
    shared_legend(figure, grid[0], 4)
    report.picture("rates", figure)
