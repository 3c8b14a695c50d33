"""Over many seeds and hierarchical models, the sampler converges, and is right when it says so."""

import numpy as np
import pytest
from hierarchies import HIGHEST, LEVELS, LOWEST, MODELS
from scipy import special, stats

import radonflow as rf

pytestmark = pytest.mark.filterwarnings("ignore::radonflow.ConvergenceWarning")

N = 1024
FALSE_ALARMS = 5e-4  # for N independent draws, in each of the two families of tests
QUICK = ["schools, centred", "strong data, non-centred", "gamma precision, centred"]
SEEDS = range(1, 9)
EVERY = [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in MODELS]


def fault(model, points):
    """Where the points are further off than independent draws would be, or nothing.

    The scales' 1% and 5% points are a family of their own, so that many effects cannot hide them.
    """
    counts = (points < model.quantiles[:, None]).sum(1)
    law = stats.binom(len(points), LEVELS[:, None])
    chances = 2 * np.minimum(law.cdf(counts), law.sf(counts - 1))
    for family in (chances[:2, : model.n_scales], chances):
        if family.min() < FALSE_ALARMS / family.size:
            level, column = np.unravel_index(family.argmin(), family.shape)
            share = counts[level, column] / len(points)
            return f"coordinate {column} has {share:.1%} under its {LEVELS[level]:.0%} point"
    return ""


def count_failures(names, seeds):
    """The runs that are converged and wrong, and those that did not converge."""
    wrong, unconverged = [], []
    for name in names:
        for seed in seeds:
            fit = rf.sample(MODELS[name].target, N, seed=seed)
            if not fit.converged:
                unconverged.append(f"{name}, seed {seed}: {fit.message}")
            elif found := fault(MODELS[name], fit.points):
                wrong.append(f"{name}, seed {seed}: {found}")
    return wrong, unconverged


@pytest.mark.parametrize("name", QUICK)
def test_a_funnel_converges_and_is_right(name):
    assert count_failures([name], [0]) == ([], [])


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_no_run_is_converged_and_wrong(name):
    wrong, unconverged = count_failures([name], SEEDS)
    assert wrong == []
    assert len(unconverged) <= 1, "\n".join(unconverged)


# The rest checks the exact answers and the judge, with no sampler.


def draws_given(model, t, random):
    """Points with these log scales, and the log density of t and that of x given t."""
    log_density, means, root = model.given(t)
    noise = random.normal(size=means.shape)
    points = np.hstack([t, means + (root @ noise[..., None])[..., 0]])
    return points, log_density, -(noise**2).sum(1) / 2 - np.linalg.slogdet(root)[1]


def weighted_draws(model, count, random):
    """By importance sampling, which is right however poorly the quadrature places its proposal."""
    low, middle, high = model.quantiles[[1, 3, 5], : model.n_scales]
    proposal = stats.t(3, middle, (high - low) / 3)
    t = proposal.rvs((count, model.n_scales), random)
    t = t[((t > LOWEST - 4) & (t < HIGHEST + 4)).all(1)]
    parts = [draws_given(model, some, random)[:2] for some in np.array_split(t, count // 500)]
    points, log_density = map(np.concatenate, zip(*parts, strict=True))
    return points, special.softmax(log_density - proposal.logpdf(t).sum(1))


@pytest.mark.parametrize("name", MODELS)
def test_the_target_is_the_scales_marginal_times_a_gaussian(name):
    model, random = MODELS[name], np.random.default_rng(0)
    points, of_t, of_x = draws_given(model, random.normal(size=(20, model.n_scales)), random)
    log_density, scores = model.target(points)
    assert np.ptp(log_density - of_t - of_x) < 1e-8

    step = 1e-6 * random.normal(size=points.shape)
    rise = (model.target(points + step)[0] - model.target(points - step)[0]) / 2
    np.testing.assert_allclose((scores * step).sum(1), rise, rtol=1e-5, atol=1e-10)


@pytest.mark.parametrize("name", EVERY)
def test_quadrature_agrees_with_importance_sampling(name):
    model = MODELS[name]
    points, weights = weighted_draws(
        model, 10_000 + 15_000 * model.n_scales, np.random.default_rng(0)
    )
    errors = (points < model.quantiles[:, None]) - LEVELS[:, None, None]
    standard_errors = np.sqrt(weights**2 @ errors**2)
    assert np.all(standard_errors < np.sqrt(LEVELS * (1 - LEVELS) / N)[:, None])
    assert np.abs(weights @ errors / standard_errors).max() < 4.5


def test_the_judge_passes_exact_draws_and_fails_a_missed_neck_or_a_shift():
    model, random = MODELS["schools, centred"], np.random.default_rng(0)
    points, weights = weighted_draws(model, 100_000, random)
    samples = [random.choice(points, N, p=weights) for _ in range(50)]
    assert [fault(model, sample) for sample in samples] == [""] * 50

    is_wide = points[:, 0] > model.quantiles[0, 0]
    neckless = random.choice(points, N, p=weights * is_wide / (weights @ is_wide))
    assert fault(model, neckless) == "coordinate 0 has 0.0% under its 1% point"
    samples[0][:, 4] += 0.25 * samples[0][:, 4].std()
    assert fault(model, samples[0]).startswith("coordinate 4")
