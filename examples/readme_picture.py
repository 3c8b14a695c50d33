"""Draws the README's picture: particles beside as many independent draws."""

import matplotlib.pyplot as plt

import radonflow as rf

target = rf.targets.gaussian_mixture([[-1.6, -0.3], [1.3, 0.3]], [0.6, [[0.9, 0.4], [0.4, 0.8]]])
method = rf.RadonWasserstein(kernel=rf.GaussianKernel(0.08))
sets = {
    "512 independent draws": target.draw(512),
    "512 particles of a Radon flow": rf.sample(target, 512, method=method, steps=20_000).points,
}
figure, panels = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
for axes, (title, points), colour in zip(panels, sets.items(), ["0.35", "#1f5fa8"], strict=True):
    axes.scatter(*points.T, s=10, color=colour, linewidths=0, clip_on=False)
    axes.set(title=title, xlim=(-4.2, 4.4), ylim=(-2.8, 3.1), aspect="equal")
    axes.axis("off")
figure.savefig("docs/images/particles.png", dpi=100)
