"""Where the results go, and how they look."""

from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import NullFormatter
from PIL import Image

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, SKY, ORANGE, RED = "#0072b2", "#56b4e9", "#e69f00", "#d55e00"
GREEN, PINK, GREY, BLACK = "#009e73", "#cc79a7", "#8c8c8c", "#000000"

plt.switch_backend("agg")
plt.rcParams.update(
    {
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "lines.linewidth": 1.2,
        "lines.markersize": 3.2,
    }
)


@dataclass(frozen=True)
class Report:
    folder: Path
    quick: bool
    cache: Path | None

    def path(self, name):
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def table(self, name, header, rows):
        lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
        lines.insert(1, "|" + "---|" * len(header))
        text = "\n".join(lines) + "\n"
        self.path(f"{name}.md").write_text(text, encoding="utf-8")
        print(text)

    def picture(self, name, figure):
        """Saves with a palette, which takes a third of the bytes."""
        path = self.path(f"{name}.png")
        figure.savefig(path, dpi=170, bbox_inches="tight", pad_inches=0.06)
        plt.close(figure)
        with Image.open(path) as image:
            small = image.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE, dither=0)
        small.save(path, optimize=True)


def panels(rows, columns, width=2.3, height=2.3, **options):
    size = (width * columns + 0.3, height * rows + 0.3)
    return plt.subplots(rows, columns, figsize=size, layout="constrained", **options)


def shared_legend(figure, axes, columns):
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=columns)


def draw_points(axes, points, title, reach, colour=BLUE):
    axes.scatter(*points.T, s=2.5, color=colour, linewidths=0)
    axes.set(title=title, xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")


def draw_curve(axes, curve, **style):
    axes.loglog(curve.sizes, curve.errors.mean(axis=1), **{"marker": "o"} | style)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_formatter(NullFormatter())


def draw_slope(axes, curve, slope, **style):
    """A line of the given slope through the curve's last point."""
    sizes = np.array([curve.sizes[0], curve.sizes[-1]])
    heights = curve.errors[-1].mean() * (sizes / sizes[-1]) ** slope
    axes.loglog(sizes, heights, color=BLACK, linewidth=0.8, linestyle=":", **style)


def signed(value, digits=2):
    return f"{value:.{digits}f}".replace("-", "−")


def with_error(curve):
    return f"{signed(curve.slope)} ± {curve.slope_error:.2f}"
