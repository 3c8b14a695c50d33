"""Draws the README's picture: particles beside as many independent draws."""

import matplotlib.pyplot as plt

import radonflow as rf

target = rf.targets.banana(2)
sets = {
    "512 independent draws": target.draw(512),
    "512 radonflow particles": rf.sample(
        target, 512, method="radon-wasserstein", steps=2000
    ).points,
}
figure, panels = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
for axes, (title, points), colour in zip(panels, sets.items(), ["0.35", "#1f5fa8"], strict=True):
    axes.scatter(*points.T, s=9, color=colour, linewidths=0)
    axes.set(title=title, xlim=(-3.6, 3.6), ylim=(-3.8, 6.5))
    axes.axis("off")
figure.savefig("docs/images/particles.png", dpi=110)
