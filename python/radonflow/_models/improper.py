"""Exact ways to give a finite mass to coordinates that a sound model leaves without one."""

from dataclasses import replace

import numpy as np

from radonflow._arguments import Array
from radonflow._models.adapter import Model

EDGE = 0.3  # the scale of e: smooth, yet a mode at c repeats with only 3e-5 of its mass
TRIALS = np.linspace(-np.pi, np.pi, 32, endpoint=False)


def with_one_turn(model: Model, angles: list[int]) -> Model:
    """For the coordinates `angles`, whose density repeats along the whole line.

    It is multiplied by w(θ) = P(|θ − c − e| < π), with e logistic. The shifts of w by whole turns
    sum to 1, so the law of the angle and its total mass stay exactly as they were.
    """
    if not angles:
        return model
    start = model.start.copy()
    for j in angles:  # the cut goes opposite the likeliest angle
        trials = np.tile(start, (len(TRIALS), 1))
        trials[:, j] += TRIALS
        start[j] = trials[np.fmax(model.evaluate(trials)[0], -np.inf).argmax(), j]
    centres = start[angles]

    def evaluate(points: Array) -> tuple[Array, Array]:
        log_density, scores = map(np.array, model.evaluate(points))
        offsets = points[:, angles] - centres
        above, below = (offsets - np.pi) / EDGE, (-offsets - np.pi) / EDGE
        scores[:, angles] += (np.tanh(below / 2) - np.tanh(above / 2)) / (2 * EDGE)
        log_w = np.log1p(-np.exp(-2 * np.pi / EDGE)) - np.logaddexp(0, [above, below]).sum(0)
        return log_density + log_w.sum(1), scores

    def unconstrain(values: Array) -> Array:
        points = np.array(model.unconstrain(values))
        cuts = centres - np.pi + np.random.default_rng(0).logistic(0, EDGE, points[:, angles].shape)
        points[:, angles] = cuts + (points[:, angles] - cuts) % (2 * np.pi)
        return points

    return replace(model, start=start, evaluate=evaluate, unconstrain=unconstrain, compiled=None)


def with_unused_normal(model: Model, masked: list[int]) -> Model:
    """Those of the coordinates `masked` that the density ignores become standard normal."""
    if not masked:
        return model
    trials = model.start + np.random.default_rng(0).uniform(-2, 2, (16, len(model.start)))
    log_density, scores = model.evaluate(trials)
    scores = scores[np.isfinite(log_density)]
    unused = [j for j in masked if len(scores) and not scores[:, j].any()]

    def evaluate(points: Array) -> tuple[Array, Array]:
        log_density, scores = map(np.array, model.evaluate(points))
        scores[:, unused] = -points[:, unused]
        return log_density - (points[:, unused] ** 2 + np.log(2 * np.pi)).sum(1) / 2, scores

    return replace(model, evaluate=evaluate, compiled=None)
