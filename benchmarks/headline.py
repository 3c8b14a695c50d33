"""Draws the README's plot from headline.csv, and prints its totals.

The file has a row for each problem and sampler, as the benchmarks of posteriors and of likelihoods
write them. Each problem is set beside its best peer: of those that succeed on it, the one with the
most effective draws for its cost. A sampler succeeds if it finishes, converges and is right on most
seeds.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter, NullFormatter

DATA = Path(__file__).with_suffix(".csv")
PICTURE = DATA.parents[1] / "docs/images/headline.png"
# Each group's title, the column of its cost, and that cost in words.
GROUPS = {
    "posteriordb": ("posteriordb, against nutpie", "cpu_seconds", "CPU time"),
    "gradient-free": ("No gradient, against the best peer", "evaluations", "evaluations"),
}
AHEAD, BEHIND = "#1f5fa8", "#d9771e"


def compared(rows, cost):
    """The ratios on the problems that both sides solve, and the counts of the other problems."""
    is_ours = rows["sampler"] == "radonflow"
    problems = set(rows[is_ours]["problem"]) & set(rows[~is_ours]["problem"])
    succeeds = (rows["converged"] > 0.5) & (rows["right"].fillna(1) > 0.5)
    solved = rows[succeeds & rows["problem"].isin(problems)]
    solved = solved.assign(efficiency=solved["ess"] / solved[cost])
    solved = solved.sort_values(["efficiency", cost], ascending=[False, True])
    ours, peer = (
        solved[side[solved.index]].drop_duplicates("problem").set_index("problem")
        for side in (is_ours, ~is_ours)
    )
    ratios = pd.DataFrame({"saving": peer[cost] / ours[cost], "ess": ours["ess"] / peer["ess"]})
    both = ours.index.intersection(peer.index)
    counts = {
        "both": len(both),
        "only radonflow": len(ours) - len(both),
        "only a peer": len(peer) - len(both),
        "neither": len(problems) - len(ratios),
    }
    return ratios.loc[both], counts


def draw(axes, ratios, counts, title, cost):
    is_ahead = ratios["saving"] * ratios["ess"] >= 1
    for chosen, colour, word in ((is_ahead, AHEAD, "more"), (~is_ahead, BEHIND, "less")):
        points = ratios[chosen].dropna()
        label = f"{word} ESS for its cost: {len(points)}"
        axes.scatter(points["saving"], points["ess"], 22, colour, alpha=0.8, lw=0, label=label)
    axes.axhline(1, color="0.5", lw=0.8)
    axes.axvline(1, color="0.5", lw=0.8)
    axes.set(xscale="log", yscale="log", xlabel=f"the peer's {cost} ÷ radonflow's")
    axes.axline((1, 1), (2, 0.5), color="0.5", lw=0.8, ls=":")
    axes.set_ylabel("radonflow's ESS ÷ the peer's")
    for axis, name in ((axes.xaxis, "saving"), (axes.yaxis, "ess")):
        ticks = 2.0 ** np.arange(-10, 11, 1 + (ratios[name].max() > 200 * ratios[name].min()))
        axis.set_ticks(
            ticks[(ticks > min(ratios[name].min(), 1) / 2) & (ticks < 2 * ratios[name].max())]
        )
        axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}" if x >= 1 else f"1/{1 / x:g}"))
        axis.set_minor_formatter(NullFormatter())
    solved = ", ".join(f"{who} {count}" for who, count in counts.items())
    axes.set_title(f"{title}\nFinished by {solved}", fontsize="medium")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.minorticks_off()


def main():
    table = pd.read_csv(DATA)
    groups = [group for group in GROUPS if group in set(table["group"])]
    figure = plt.figure(figsize=(5.4 * len(groups), 4.4), layout="constrained")
    for axes, group in zip(figure.subplots(1, len(groups), squeeze=False)[0], groups, strict=True):
        title, column, cost = GROUPS[group]
        ratios, counts = compared(table[table["group"] == group], column)
        draw(axes, ratios, counts, title, cost)
        saving, ess = np.exp(np.log(ratios).mean())
        print(f"{title}: {counts}")
        print(f"  Geometric means: {1 / saving:.2f} times the {cost}, {ess:.2f} times the ESS")
        costlier, lower = (ratios < 1).sum()
        print(f"  Costlier on {costlier}, and a lower ESS on {lower}")
    figure.savefig(PICTURE, dpi=100)


if __name__ == "__main__":
    main()
