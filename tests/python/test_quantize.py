import numpy as np
import pandas as pd
import pytest
from compression_cases import (
    awkward,
    gains,
    gaussian_gram,
    imq_stein_gram,
    multimodal,
    normal,
    skewed,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import radonflow as rf

FROM_DRAWS = ["auto", "mmd", "mmd-flow", "energy", "sliced-wasserstein", "herding"]
METHODS = [*FROM_DRAWS, "ksd", "stein-points"]
G = rf.GaussianKernel(1.0)
PLANE = rf.targets.gaussian(np.zeros(2), 0.5)


@pytest.mark.parametrize("draws", [skewed(4000), multimodal(4000), normal(2000, 100)])
def test_default_beats_default_thinning(draws):
    free, rows = rf.quantize(draws, 100), rf.thin(draws, 100)
    assert free.indices is None and np.all(free.weights == 1 / 100)
    assert rf.energy_distance(free.points, draws) < rf.energy_distance(rows.points, draws)
    assert np.all(gains(free.points, draws) > 10)


def test_default_keeps_constants_integers_and_bounds():
    draws = awkward(3000)
    points = rf.quantize(draws, 100).points
    assert np.all(points[:, 1] == 0.1) and np.all(points[:, 2:4] == points[:, 2:4].round())
    assert np.all(points >= draws.min(axis=0)) and np.all(points <= draws.max(axis=0))
    assert np.mean(points[:, 2] == (points[:, 0] > 1)) >= 0.99
    np.testing.assert_allclose(points.var(axis=0), draws.var(axis=0), rtol=0.03, atol=1e-25)


def test_default_does_not_depend_on_units():
    draws, units = skewed(2000), np.array([1e-100, 3, 1e100])
    np.testing.assert_allclose(
        rf.quantize(draws * units, 50).points / units, rf.quantize(draws, 50).points
    )


def test_default_stays_on_a_ridge_and_on_a_simplex():
    z = normal(4000, 3)
    ridge = rf.quantize(np.column_stack([z[:, 0], z[:, 0] + 1e-3 * z[:, 1], z[:, 2]]), 100).points
    assert np.std(ridge[:, 1] - ridge[:, 0]) == pytest.approx(1e-3, rel=0.3)
    simplex = np.random.default_rng(0).dirichlet([2, 3, 4], 4000)
    points = rf.quantize(simplex, 100).points
    np.testing.assert_allclose(points.sum(axis=1), 1, atol=1e-6)
    assert np.all(gains(points, simplex) > 5)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.data(), st.sampled_from(FROM_DRAWS), st.integers(1, 40), st.integers(1, 3), st.integers(1, 9)
)
def test_any_sizes_give_finite_points(data, method, rows, dim, values):
    draws = np.random.default_rng(rows).integers(values, size=(rows, dim))
    n = data.draw(st.integers(1, rows))
    points = rf.quantize(draws, n, method).points
    assert points.shape == (n, dim)
    assert np.all(abs(points.mean(axis=0) - draws.mean(axis=0)) <= 0.7 * (values - 1))


@pytest.mark.parametrize("method", FROM_DRAWS)
def test_weighted_badly_scaled_draws(method):
    z = normal(1500, 2)
    draws, weights = z * [1e-3, 1e3] + [0, 5e4], np.exp(z[:, 0] / 2)
    points = rf.quantize(draws, 60, method, weights=weights).points
    assert np.all(gains(points, draws, weights) > [10, 2, 2])


@pytest.mark.parametrize("method", METHODS)
def test_badly_scaled_gaussian_target(method):
    sd = np.array([0.01, 100])
    target = rf.targets.gaussian([5, -5], np.outer(sd, sd) * [[1, 0.6], [0.6, 1]])
    z = (rf.quantize(target, 64, method).points - [5, -5]) / sd
    # Over seeds, herding's error runs from 0.01 to 0.05. That of independent draws is 0.125.
    np.testing.assert_allclose(z.mean(axis=0), 0, atol=0.06 if method == "herding" else 0.03)
    np.testing.assert_allclose(np.cov(z.T, ddof=0), [[1, 0.6], [0.6, 1]], atol=0.12)


@pytest.mark.parametrize(
    ("method", "gain"),
    [("mmd", 1e4), ("ksd", 1e3), ("mmd-flow", 200), ("herding", 20), ("stein-points", 10)],
)
def test_given_kernel_beats_independent_draws(method, gain):
    points = rf.quantize(PLANE, 64, method, kernel=G).points
    independent = (1 - 1 / 2) / 64
    assert rf.mmd(points, PLANE, kernel=G) ** 2 < independent / gain


@pytest.mark.parametrize("method", ["mmd", "herding", "ksd", "stein-points"])
def test_mixture_gets_each_mode(method):
    target = rf.targets.gaussian_mixture([[-1.5, 0], [1.5, 0]], [0.3, 0.3])
    points = rf.quantize(target, 60, method).points
    assert np.mean(points[:, 0] > 0) == pytest.approx(0.5, abs=0.1)
    np.testing.assert_allclose(
        points.var(axis=0), [2.55, 0.3], rtol=0.3 if method == "stein-points" else 0.1
    )


def test_cube_in_closed_form():
    points = rf.quantize(rf.targets.uniform_cube(2), 50, "mmd").points
    np.testing.assert_allclose(points.var(axis=0), 1 / 12, rtol=0.01)


def test_optimal_points_on_a_line():
    line, edges = rf.targets.gaussian([0.0], 1.0), stats.norm.ppf(np.linspace(0, 1, 11))
    medians = stats.norm.ppf(np.arange(0.05, 1, 0.1))
    for method, expected in (
        ("energy", medians),
        ("sliced-wasserstein", -10 * np.diff(stats.norm.pdf(edges))),
    ):
        np.testing.assert_allclose(
            np.sort(rf.quantize(line, 10, method).points[:, 0]), expected, atol=1e-3
        )


def test_a_plain_mmd_flow_step_is_the_formula():
    draws, x = normal(70, 2), normal(9, 2, seed=1)

    def pull(y):
        return (gaussian_gram(x, y, 1.0)[..., None] * (y - x[:, None])).mean(axis=1)

    moved = rf.quantize(draws, 9, "mmd-flow", kernel=G, init=x, steps=1, step_size=0.3).points
    np.testing.assert_allclose(moved, x + 0.3 * (pull(draws) - pull(x)), atol=1e-13)


def test_a_plain_sliced_step_moves_towards_weighted_cell_means():
    options = {"weights": [1, 2, 5], "init": [7, -1], "steps": 1, "step_size": 0.5}
    moved = rf.quantize([0, 4, 8], 2, "sliced-wasserstein", **options).points
    np.testing.assert_allclose(moved[:, 0], [(7 + 8) / 2, (-1 + 4) / 2])


def test_noise_helps_to_reach_a_target_that_the_kernel_cannot_see():
    options = {"kernel": rf.GaussianKernel(0.5), "init": 3.5 + 0.1 * normal(30, 2), "steps": 2000}
    quiet, noisy = (rf.quantize(PLANE, 30, "mmd-flow", noise=s, **options).points for s in (0, 2))
    assert rf.mmd(noisy, PLANE, kernel=G) < 0.8 * rf.mmd(quiet, PLANE, kernel=G)


def test_each_greedy_point_is_at_least_as_good_as_a_fine_grid():
    grid = np.linspace(-4, 4, 801)[:, None]
    line = rf.targets.gaussian([0.0], 1.0)
    herded = rf.quantize(line, 12, "herding", kernel=G).points
    stein = rf.quantize(line, 12, "stein-points", kernel=rf.IMQKernel(1.0)).points
    x, y = np.vstack([herded, grid]), np.vstack([stein, grid])
    gram, stein_gram = gaussian_gram(x, x, 1.0), imq_stein_gram(y, -y, 1.0)
    for t in range(12):
        costs = gram[:, :t].sum(axis=1) - (t + 1) * np.exp(-(x[:, 0] ** 2) / 4) / np.sqrt(2)
        assert costs[t] < costs[12:].min() + 1e-6
        costs = stein_gram.diagonal() / 2 + stein_gram[:, :t].sum(axis=1)
        assert costs[t] < costs[12:].min() + 1e-6


@pytest.mark.parametrize("method", METHODS)
def test_init_is_kept_by_zero_steps(method):
    init = normal(7, 2)
    steps = None if method in ("herding", "stein-points") else 0
    np.testing.assert_array_equal(
        rf.quantize(PLANE, 7, method, init=init, steps=steps).points, init
    )


def test_greedy_points_extend_a_set():
    first = rf.quantize(PLANE, 5, "herding", kernel=G).points
    more = rf.quantize(PLANE, 9, "herding", kernel=G, init=first).points
    np.testing.assert_allclose(more, rf.quantize(PLANE, 9, "herding", kernel=G).points)


@pytest.mark.parametrize("method", ["mmd", "ksd", "energy", "mmd-flow"])
def test_coincident_starting_points_separate(method):
    points = rf.quantize(PLANE, 8, method, init=np.full((8, 2), 0.5)).points
    np.testing.assert_allclose(points.var(axis=0), 0.5, rtol=0.3)


@pytest.mark.parametrize("method", ["auto", "energy", "ksd", "stein-points"])
def test_target_without_draws_is_sampled_first(method):
    evaluated = []

    def gamma(x):
        evaluated.append(len(x))
        return 2 * np.log(x[:, 0]) - x[:, 0], 2 / x - 1

    few = rf.quantize(rf.Target(gamma, 1, bounds=(0, None), names=["rate"]), 40, method)
    assert few.draws["rate"].mean() == pytest.approx(3, abs=0.1)
    assert few.draws["rate"].var() == pytest.approx(3, rel=0.2)
    assert few.n_gradients == sum(evaluated)


def test_ksd_descent_corrects_biased_draws():
    few = rf.quantize(normal(500, 2) + 0.5, 40, "ksd", scores=PLANE)
    np.testing.assert_allclose(few.points.mean(axis=0), 0, atol=0.01)
    assert np.all(np.diff(few.history["discrepancy"]) <= 0)


def test_many_points_are_placed_in_parts():
    draws = normal(4200, 2)
    points = rf.quantize(draws, 2100, steps=2).points
    assert points.shape == (2100, 2) and np.all(gains(points, draws) > 20)


def test_parts_share_the_points_by_weight():
    draws, weights = normal(8000, 1), np.ones(8000)
    draws[17], weights[17] = 50, 8000
    points = rf.quantize(draws, 2100, weights=weights, steps=1).points
    assert points.shape == (2100, 1) and np.mean(points == 50) == pytest.approx(0.5, abs=0.002)


def test_a_heavy_row_gets_its_share_of_the_points():
    draws, weights = normal(2000, 3), np.ones(2000)
    draws[17], weights[17] = 9, 2000 / 3
    points = rf.quantize(draws, 100, weights=weights).points
    assert np.all(abs(points - 9) < 1e-3, axis=1).sum() == 25


def test_frames_keep_their_names():
    few = rf.quantize(pd.DataFrame(normal(200, 2), columns=["a", "b"]), 10)
    np.testing.assert_array_equal(few.draws["b"], few.points[:, 1])


@pytest.mark.parametrize("method", METHODS)
def test_threads_do_not_change_the_bits(method):
    steps = None if method in ("herding", "stein-points") else 3
    target = rf.targets.gaussian(np.zeros(3), 1.0)
    options = {"scores": target, "steps": steps}
    one, two = (rf.quantize(normal(2500, 3), 40, method, threads=t, **options) for t in (1, 2))
    np.testing.assert_array_equal(one.points, two.points)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 101}, "only 100 rows"),
        ({"method": "best"}, "method must be one of"),
        ({"method": "ksd"}, "needs a target"),
        ({"method": "energy", "kernel": G}, "takes no kernel"),
        ({"method": "mmd", "step_size": 0.1}, "takes no step_size"),
        ({"method": "herding", "steps": 3}, "takes no steps"),
        ({"noise": 0.1}, "takes no noise"),
        ({"method": "mmd-flow", "noise": -1}, "noise must be positive"),
        ({"init": np.zeros((4, 2))}, r"init has shape \(4, 2\)"),
        ({"method": "sliced-wasserstein", "step_size": 1e9}, "diverged"),
        ({"draws": PLANE, "method": "ksd", "kernel": rf.LaplaceKernel()}, "rough"),
        ({"draws": PLANE, "weights": [1]}, "go with draws"),
        ({"draws": PLANE, "n": 10**13}, "memory"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        rf.quantize(**{"draws": normal(100, 2), "n": 5} | arguments)
