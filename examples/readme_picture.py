"""Draws the README's picture: the default's points beside as many independent draws."""

import matplotlib.pyplot as plt

import radonflow as rf

target = rf.targets.banana(2)
sets = {
    "512 independent draws": target.draw(512),
    "512 points from rf.sample": rf.sample(target, 512).points,
}
figure, panels = plt.subplots(
    1, 2, figsize=(9, 3.5), layout="constrained", sharex=True, sharey=True
)
for axes, (title, points), colour in zip(panels, sets.items(), ["0.35", "#1f5fa8"], strict=True):
    axes.scatter(*points.T, s=10, color=colour, linewidths=0, clip_on=False)
    axes.set(title=title)
    axes.axis("off")
figure.savefig("docs/images/particles.png", dpi=100)
