"""The default sampler keeps its flow, and its points have the target's joint law and tails."""

import numpy as np
import pytest
from scipy import stats

import radonflow as rf


def runs(target, n, seeds):
    fits = [rf.sample(target, n, seed=seed) for seed in range(seeds)]
    assert [fit.method for fit in fits] == ["radon-sobolev"] * seeds
    return np.array([fit.points for fit in fits])


def worth(values, mean, variance):
    """Of each point. `values` has the axes seed, point and function."""
    return 1 / np.mean((values.mean(axis=1) - mean) ** 2 / variance * values.shape[1])


def products(z):
    i, j = np.triu_indices(z.shape[-1], 1)
    return z[..., i] * z[..., j]


def test_any_of_many_rare_events_with_fewer_points_than_dimensions():
    x = runs(rf.targets.gaussian(np.zeros(50)), 32, 30)
    chances = np.array([0.2, 0.03])
    events = x.max(axis=2, keepdims=True) > stats.norm.ppf((1 - chances) ** (1 / 50))
    np.testing.assert_allclose(events.mean(axis=(0, 1)), chances, rtol=0.25)
    assert worth(events, chances, chances * (1 - chances)) > 1.5


def test_the_radius_is_unbiased_in_many_dimensions():
    x = runs(rf.targets.gaussian(np.zeros(100)), 256, 6)
    levels = np.array([0.1, 0.5, 0.9])
    inside = (x * x).sum(axis=2, keepdims=True) < stats.chi2.ppf(levels, 100)
    assert worth(inside, levels, levels * (1 - levels)) > 2.5


def test_a_funnel_keeps_the_flow_and_the_marginals_that_bend():
    funnel = rf.targets.funnel(10)
    levels = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
    limits = np.quantile(funnel.draw(20_000)[:, 1:], levels)
    below = runs(funnel, 512, 3)[:, :, 1:, None] < limits
    assert worth(below, levels, levels * (1 - levels)) > 3


def test_the_flow_runs_between_undeclared_walls():
    x = runs(rf.Target(rf.targets.uniform_cube(4), 4), 512, 3)
    assert worth(products(x - 0.5), 0, 1 / 144) > 10


def test_the_flow_runs_in_each_mode():
    centres = np.array([[-6.0, 0, 0], [6, 0, 0]])
    x = runs(rf.targets.gaussian_mixture(centres, 1.0, [0.7, 0.3]), 512, 3)
    is_second = x[..., 0] > 0
    assert is_second.mean() == pytest.approx(0.3, abs=0.025)
    assert is_second[:, :100].mean() == pytest.approx(0.3, abs=0.1)
    assert worth(products(x - centres[is_second.astype(int)]), 0, 1) > 10


def test_no_steps_give_balanced_rows():
    fit = rf.sample(rf.targets.gaussian(np.zeros(4)), 512, steps=0)
    assert (fit.converged, fit.method) == (True, "warm-up rows")
    assert worth(products(fit.points[None]), 0, 1) > 10
