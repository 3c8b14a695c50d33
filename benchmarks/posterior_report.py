"""The tables that `benchmarks.posteriors` prints: a row for each sampler, and then the totals."""

import csv
from collections import Counter
from dataclasses import dataclass

import numpy as np

from benchmarks.harness import duration, print_header, print_row
from benchmarks.posterior_samplers import NUTPIE
from benchmarks.posterior_scores import CLAIMED_DRAWS, score
from benchmarks.worth import describe

LEAST_CAP_TO_COMPARE = 8000  # a reference must be able to show twice a rival's 4,000 draws
CSV_COLUMNS = "group problem sampler converged right evaluations cpu_seconds ess"
COLUMNS = (
    *(
        "Posterior",
        "Sampler",
        "Status",
        "Right",
        "Gradients",
        "Costliest / cheapest",
        "CPU",
        "Wall",
    ),
    *("Outside the gradient", "ESS", "Worst quantity", "A scale's 1% and 5%", "Note"),
)


@dataclass
class Row:
    """One sampler on one posterior. Its figures are of the runs that converged, if any did."""

    runs: list
    reference: dict | None

    def __post_init__(self):
        self.good = [run for run in self.runs if run.converged]
        self.shown = self.good or [run for run in self.runs if run.variables] or self.runs
        is_scored = self.reference and self.shown[0].variables
        self.score = score(self.shown, self.reference) if is_scored else None
        self.faults = [fault for fault in self.score.faults if fault] if self.score else []
        self.wrong_runs = len(self.faults) if self.good else 0
        self.always_converges = len(self.good) == len(self.runs)
        self.mostly_converges = 2 * len(self.good) >= len(self.runs)
        self.gradients, self.cpu, self.wall = (
            np.mean([getattr(run, figure) for run in self.shown])
            for figure in ("gradients", "cpu", "wall")
        )
        self.gradient_cpu = np.mean([run.gradient_cpu for run in self.shown])
        self.outside = max(1 - self.gradients * self.gradient_cpu / max(self.cpu, 1e-9), 0)
        counts = [run.gradients for run in self.runs]
        self.spread = max(counts) / max(min(counts), 1)

    def verdict(self):
        if not self.score:
            return "" if self.reference else "no reference"
        return f"WRONG in {len(self.faults)}" if self.faults else "right"

    def worths(self):
        if not self.score:
            return "", "", ""
        most = self.score.most_worth
        worst = f"{describe(self.score.worst_worth, most)} {self.score.worst_label}"
        return describe(self.score.worth, most), worst, self.score.tails

    def show(self, posterior, sampler):
        statuses = Counter(run.status for run in self.runs).items()
        worst_run = min(self.runs, key=lambda run: run.converged)
        print_row(
            posterior,
            sampler,
            ", ".join(f"{count} {status}" for status, count in statuses),
            self.verdict() if self.good else self.verdict().lower(),
            describe([self.gradients]),
            f"{self.spread:.2f}" if len(self.runs) > 1 else "",
            duration(self.cpu),
            duration(self.wall),
            f"{self.outside:.0%}" if np.isfinite(self.outside) else "",
            *self.worths(),
            "; ".join(filter(None, [*self.faults[:1], worst_run.note])),
        )


def write_csv(rows, path):
    """`converged` is a share of the seeds, and `right` of those that converged."""
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(CSV_COLUMNS.split())
        for sampler, own in rows.items():
            for name, row in own.items():
                is_scored = row.score and row.good
                figures = (
                    len(row.good) / len(row.runs),
                    1 - row.wrong_runs / len(row.good) if is_scored else None,
                    row.gradients,
                    row.cpu,
                    row.score.worth[2] if is_scored else None,
                )
                cells = ["" if figure is None else f"{figure:.3g}" for figure in figures]
                table.writerow(["posteriordb", name, sampler, *cells])


def geometric_mean(values):
    return np.exp(np.log(values).mean(0))


def show_totals(rows):
    """`rows[sampler][posterior]` is a Row."""
    print_header(
        *("Sampler", "Posteriors", "Converged on every seed", "And right", "And no reference"),
        *("Runs converged and wrong", "Gradients", "CPU", "Wall", "ESS"),
    )
    for sampler, own in rows.items():
        converged = [row for row in own.values() if row.always_converges]
        costs = [(row.gradients, row.cpu, row.wall) for row in converged]
        costs = geometric_mean(costs) if costs else None
        worths = [row.score.worth for row in converged if row.score]
        print_row(
            *(sampler, len(own), f"{len(converged)} ({len(converged) / len(own):.0%})"),
            sum(row.verdict() == "right" for row in converged),
            sum(not row.score for row in converged),
            f"{sum(row.wrong_runs for row in own.values())} of "
            f"{sum(len(row.good) for row in own.values() if row.score)}",
            *([describe(costs[:1]), *map(duration, costs[1:])] if converged else [""] * 3),
            describe(geometric_mean(worths)) if worths else "",
        )
    print("\nCosts and ESS are geometric means over the posteriors where it converged.\n")
    if ours := rows.get("radonflow"):
        _show_own_goals(ours)
        _show_ratios(
            "nutpie's better metric", ours, [rows[name] for name in NUTPIE if name in rows]
        )
        for name in rows.keys() - {"radonflow", *NUTPIE}:
            _show_ratios(name, ours, [rows[name]])


def _show_names(title, names):
    print(f"- {title}: {len(names)}" + (f" ({', '.join(names)})" if names else ""))


def _show_own_goals(ours):
    def is_mostly_ours(row):
        return row.gradient_cpu >= 1e-5 and row.outside > 0.25

    def has_a_poor_quantity(row):
        return row.score and row.score.worst_worth[2] < min(CLAIMED_DRAWS, row.score.most_worth)

    print("radonflow:")
    for title, is_so in {
        "Not converged on some seed": lambda row: not row.always_converges,
        "Converged and wrong on some seed": lambda row: row.wrong_runs,
        "The worst CDF has an ESS under 1,024": lambda row: row.good and has_a_poor_quantity(row),
        "The costliest seed costs twice the cheapest": lambda row: row.spread >= 2,
        "Over a quarter of the time is outside a gradient of 10 µs or more": is_mostly_ours,
    }.items():
        _show_names(title, [name for name, row in ours.items() if is_so(row)])


def _show_ratios(rival, ours, metrics):
    """Each figure is set beside the best for it of the rival's metrics that converge."""
    costs, worths, capped = {}, [], 0
    for name, row in ours.items():
        theirs = [own[name] for own in metrics if name in own and own[name].mostly_converges]
        if not theirs:
            continue
        best = np.min([(other.gradients, other.cpu) for other in theirs], axis=0)
        costs[name] = np.maximum((row.gradients, row.cpu), 1e-9) / best
        if row.score and row.score.most_worth >= LEAST_CAP_TO_COMPARE:
            best = max((other.score.worth for other in theirs), key=np.prod)
            worths.append(row.score.worth / best)
            capped += np.isclose(row.score.worth, row.score.most_worth).any()
    if not costs:
        return
    gradients, cpu = geometric_mean(list(costs.values()))
    print(f"\nOver {rival}, on the {len(costs)} posteriors where that converges:")
    print(f"- Gradients {gradients:.2f}×, CPU time {cpu:.2f}×, as geometric means")
    if worths:
        ratios = " / ".join(f"{ratio:.2f}×" for ratio in geometric_mean(worths))
        print(f"- ESS {ratios}, on the {len(worths)} with a large reference ({capped} capped)")
    _show_names("Ours did not converge", [name for name in costs if not ours[name].good])
    slow = [f"{name} {cost[1]:.1f}×" for name, cost in costs.items() if cost[1] > 1.5]
    _show_names("Over 1.5 times its CPU time", slow)
