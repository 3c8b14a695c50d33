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

import radonflow as rf
from radonflow import _core

DISTINCT = ["auto", "herding", "kernel-thinning"]
G = rf.GaussianKernel(1.0)


@pytest.fixture(params=_core.instruction_sets())
def each_instruction_set(request):
    _core.set_instruction_set(request.param)
    yield
    _core.set_instruction_set(_core.instruction_sets()[-1])


@pytest.mark.parametrize("draws", [skewed(6000), multimodal(6000), normal(4000, 100)])
def test_default_is_worth_several_times_as_many_draws(draws):
    few = rf.thin(draws, 200)
    assert few.converged and np.all(few.weights == 1 / 200)
    np.testing.assert_array_equal(few.points, draws[few.indices])
    assert np.all(gains(few.points, draws) > 2.5)
    plain = draws[:: len(draws) // 200]
    assert rf.energy_distance(few.points, draws) < 0.75 * rf.energy_distance(plain, draws)


def test_default_keeps_the_spread_of_a_long_chain():
    draws = normal(100_000, 10)
    few = rf.thin(draws, 256).points
    np.testing.assert_allclose(few.var(axis=0), draws.var(axis=0), rtol=0.03)
    assert abs((abs(few) > 2.5).mean() - (abs(draws) > 2.5).mean()) < 0.003


def test_default_matches_marginals(each_instruction_set):
    draws = skewed(3000)
    assert np.all(gains(rf.thin(draws, 150).points, draws) > [20, 10, 8])


@pytest.mark.parametrize("method", DISTINCT)
def test_units_do_not_matter(method):
    draws = awkward(6000)
    rescaled = draws * [1e-150, 7, 1e150, 0.37, 1e9]
    np.testing.assert_array_equal(
        rf.thin(draws, 40, method).indices, rf.thin(rescaled, 40, method).indices
    )


def test_default_copes_with_constant_repeated_and_integer_columns():
    draws = awkward(6000)
    few = rf.thin(draws, 100).points
    assert np.all(abs(few.mean(axis=0) - draws.mean(axis=0)) <= 0.03 * draws.std(axis=0) + 1e-12)
    assert len(np.unique(few, axis=0)) >= 98


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.data(), st.sampled_from(DISTINCT), st.integers(1, 140), st.integers(1, 3), st.integers(1, 50)
)
def test_any_sizes_give_distinct_rows_of_positive_weight(data, method, rows, dim, values):
    draws = np.random.default_rng(rows).integers(values, size=(rows, dim))
    weights = np.arange(rows) % 3 != 1
    n = data.draw(st.integers(1, int(weights.sum())))
    few = rf.thin(draws, n, method, weights=weights)
    assert few.points.shape == (n, dim) and len(set(few.indices)) == n
    assert weights[few.indices].all()


@pytest.mark.parametrize("method", DISTINCT)
@pytest.mark.parametrize("rows", [3000, 40_000])
def test_weights_set_the_joint_distribution(method, rows):
    draws = normal(rows, 2)
    weights = np.exp(0.4 * draws[:, 0] * draws[:, 1] + 0.3 * draws[:, 0])
    few = rf.thin(draws, 100, method, weights=weights).points
    np.testing.assert_allclose(few.mean(axis=0), np.average(draws, 0, weights), atol=0.04)
    np.testing.assert_allclose(np.cov(few.T, ddof=0), np.cov(draws.T, aweights=weights), atol=0.12)


def test_rows_that_hold_nearly_all_the_weight_are_repeated():
    weights = np.full(10_000, 1e-9)
    weights[:5] = 1
    few = rf.thin(normal(10_000, 2), 30, weights=weights)
    assert few.converged and list(few.indices) == list(np.arange(5).repeat(6))


@pytest.mark.parametrize("method", ["auto", "kernel-thinning"])
def test_many_rows_are_chosen_in_parts(method):
    draws = normal(6000, 2)
    few = rf.thin(draws, 2500, method)
    assert np.all(np.diff(few.indices) > 0) and len(few.indices) == 2500
    np.testing.assert_array_equal(few.points, draws[few.indices])
    assert np.all(gains(few.points, draws) > 3)


@pytest.mark.parametrize("method", DISTINCT)
def test_given_kernel_gets_a_small_mmd(method):
    draws, kernel = normal(9000, 4), rf.GaussianKernel(2.0)
    few = rf.thin(draws, 64, method, kernel=kernel).points
    independent = np.sqrt((1 - gaussian_gram(draws[:500], draws[500:1000], 2.0).mean()) / 64)
    assert rf.mmd(few, draws, kernel=kernel) < 0.25 * independent


def test_herding_keeps_its_running_sums():
    draws = np.array([0.0, 1, 2, 10])
    few = rf.thin(draws, 2, "herding", kernel=G)
    assert list(few.indices) == [1, 3]
    assert rf.mmd(few.points, draws, kernel=G) ** 2 == pytest.approx(0.1152842, abs=1e-7)


@pytest.mark.parametrize("rows", [31, 33, 1025])
def test_herding_is_the_greedy_rule(each_instruction_set, rows):
    draws = normal(rows, 3)
    gram, expected = gaussian_gram(draws, draws, 1.0), []
    for t in range(25):
        costs = gram[:, expected].sum(axis=1) / (t + 1) - gram.mean(axis=1)
        costs[expected] = np.inf
        expected.append(costs.argmin())
    assert list(rf.thin(draws, 25, "herding", kernel=G).indices) == expected


@pytest.mark.parametrize("rows", [31, 32, 1025])
def test_stein_thinning_is_the_greedy_rule(each_instruction_set, rows):
    draws = normal(rows, 3) + 0.3
    gram, expected = imq_stein_gram(draws, -draws, 1.5), []
    for _ in range(30):
        expected.append((gram.diagonal() / 2 + gram[:, expected].sum(axis=1)).argmin())
    options = {"method": "stein", "kernel": rf.IMQKernel(1.5)}
    assert list(rf.thin(draws, 30, scores=-draws, **options).indices) == expected
    few = rf.thin(draws, 30, scores=rf.targets.gaussian(np.zeros(3), 1.0), **options)
    assert list(few.indices) == expected and few.n_gradients == rows


def test_stein_thinning_picks_the_rows_of_the_reference_package():
    from stein_thinning.thinning import thin

    scales = np.array([0.01, 1, 30])
    draws = np.repeat(normal(1500, 3), 2, axis=0) * scales + 5
    scores = (5 - draws) / scales**2
    few = rf.thin(draws, 150, "stein", scores=scores)
    np.testing.assert_array_equal(few.indices, thin(draws, scores, 150))


def test_scores_correct_a_biased_sample_with_burn_in():
    draws = 0.2 + 1.1 * normal(8000, 3)
    draws[:200] += np.linspace(30, 0, 200)[:, None]
    few = rf.thin(draws, 100, scores=-draws).points
    np.testing.assert_allclose(few.mean(axis=0), 0, atol=0.03)
    np.testing.assert_allclose(few.var(axis=0), 1, atol=0.05)


@pytest.mark.parametrize("method", DISTINCT)
@pytest.mark.parametrize("half", [500, 20_000])
def test_indices_count_from_the_start_of_the_input(method, half):
    first, second = sorted(rf.thin(np.repeat([0, 100], half), 2, method).indices)
    assert first < half <= second


def test_one_row_keeps_its_axes():
    few = rf.thin(normal(4, 3), 1)
    assert few.points.shape == (1, 3) and few.indices.shape == (1,)


def test_array_types_give_one_answer():
    draws = np.random.default_rng(0).integers(1000, size=(400, 3))
    expected = rf.thin(draws.astype(float), 20).indices
    strided = np.repeat(draws, 2, axis=1)[:, ::2]
    for same in (
        draws,
        draws.astype(np.float32),
        np.asfortranarray(draws),
        strided,
        draws.tolist(),
    ):
        np.testing.assert_array_equal(rf.thin(same, 20).indices, expected)


@pytest.mark.parametrize("method", [*DISTINCT, "stein"])
def test_threads_do_not_change_the_rows(method):
    draws = normal(5000, 40)
    one, two = (rf.thin(draws, 20, method, scores=-draws, threads=t).indices for t in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_seeds_give_other_rows():
    draws = normal(2000, 3)
    assert set(rf.thin(draws, 20, seed=1).indices) != set(rf.thin(draws, 20, seed=2).indices)


def test_frames_keep_their_names():
    frame = pd.DataFrame(normal(300, 3), columns=["mu", "tau", "lp__"])
    few = rf.thin(frame, 10)
    assert list(few.draws) == ["mu", "tau"]
    np.testing.assert_array_equal(few.draws["tau"], frame["tau"].iloc[few.indices])


def test_a_result_keeps_its_weights_and_both_scales():
    points = normal(2000, 1)
    weights = np.exp(points[:, 0] / 2)
    many = rf.Result(points, weights / weights.sum(), {"sigma": np.exp(points[:, 0])})
    few = rf.thin(many, 50)
    np.testing.assert_array_equal(few.draws["sigma"], np.exp(few.points[:, 0]))
    assert few.points.mean() == pytest.approx(weights @ points[:, 0] / weights.sum(), abs=0.03)


def test_a_callback_stops_the_run_with_usable_rows():
    draws = normal(500, 2)
    few = rf.thin(draws, 100, "herding", kernel=G, callback=lambda run: len(run.points) < 10)
    assert few.status == "interrupted" and few.weights.sum() == pytest.approx(1)
    np.testing.assert_array_equal(few.indices, rf.thin(draws, 10, "herding", kernel=G).indices)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 101}, "n is 101, but the draws have only 100 rows"),
        ({"n": 0}, "n must be at least 1"),
        ({"weights": np.arange(100) < 4}, "only 4 rows of positive weight"),
        ({"weights": [1, 2]}, "2 entries.*100"),
        ({"method": "best"}, "method must be one of auto, herding"),
        ({"method": "stein"}, "needs scores"),
        ({"scores": np.ones((100, 3))}, r"scores have shape \(100, 3\)"),
        ({"scores": np.full((100, 2), np.nan)}, "scores has NaN in row 0"),
        ({"scores": rf.targets.banana(3)}, "3"),
        ({"method": "stein", "scores": np.ones((100, 2)), "kernel": rf.LaplaceKernel()}, "rough"),
        ({"draws": [[0, 1], [2, np.inf]], "n": 1}, "inf in row 1, column 1"),
        ({"draws": normal(5000, 2), "scores": 9 - normal(5000, 2)}, "contradict"),
        ({"draws": 1e200 * normal(100, 2), "standardize": False}, "overflow"),
        ({"oversampling": 99}, "oversampling"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        rf.thin(**{"draws": normal(100, 2), "n": 5} | arguments)


def test_a_target_is_not_draws():
    with pytest.raises(TypeError, match="sample it first"):
        rf.thin(rf.targets.banana(2), 8)
